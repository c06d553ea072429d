package sql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/payload"
	"github.com/sluice-engine/sluice/internal/setting"
)

// pageBytes ends a page of large rows early.
const pageBytes = 16 << 20

type source struct {
	*SourceSettings
	env      connector.Env
	db       *database
	query    *statement
	follower follower
}

// A follower is a way to know which rows are new: a [marker] or a [cursor].
type follower interface {
	// step does one piece of work that is safe to cut off at any point, going on
	// from the position in the store. It reports whether more is waiting.
	step(ctx context.Context, in connector.Inlet) (more bool, err error)
}

// Polls implements [connector.Poller].
func (*source) Polls() {}

func (s *source) Run(ctx context.Context, in connector.Inlet) error {
	defer s.db.disconnect()
	return connector.Poll(ctx, in, s.db.String(), s.Poll, func() (connector.Pace, error) {
		more, err := s.follower.step(ctx, in)
		if more {
			return connector.AtOnce, err
		}
		return connector.Idle, err
	})
}

// bounded runs work on the database within the timeout. Its error is in words,
// after the name of the setting whose SQL it ran.
func (s *source) bounded(ctx context.Context, key string, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, fmt.Errorf("timed out after %s (timeout)", setting.FormatDuration(s.Timeout)))
	defer cancel()
	if err := work(ctx); err != nil {
		return message.ProblemOf(fmt.Errorf("%s: %w", key, s.db.describe(ctx, err)))
	}
	return nil
}

// from returns the query as a table to select from.
func (s *source) from() string { return " FROM (" + s.query.text + ") sluice_query" }

// fingerprint tells one query, on one database, from another.
func fingerprint(db *database, query string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(db.String()+"\x00"+strings.Join(strings.Fields(query), " "))))
}

// A page is the rows that are stored together.
type page struct {
	rows     []row
	messages []connector.Incoming
	next     row // the first row that did not fit, or nil if there are no more
	// obstacle is the error if the page comes to nothing because of next.
	obstacle error
}

// readPage reads rows whose first columns, so many, make their messages.
func (s *source) readPage(r *result, width int) (*page, error) {
	columns := r.columns[:width]
	for i, column := range columns {
		if slices.Contains(columns[:i], column) {
			return nil, message.Problemf("it returns two columns named %s; rename one with AS", column)
		}
	}
	documents, err := r.find("json_columns", s.JSONColumns)
	if err != nil {
		return nil, err
	}
	for _, place := range documents {
		r.kinds[place] = document
	}

	p, size := new(page), 0
	for r.Next() {
		values, err := r.row()
		if err != nil {
			return nil, err
		}
		body := values.json(columns)
		if len(body) > int(s.env.MaxMessageSize) {
			p.obstacle = message.Problemf("the next row is larger than max_message_size (%s), and those after it wait; "+
				"raise that setting, or leave the row out of the query", s.env.MaxMessageSize)
		}
		if p.obstacle != nil || len(p.rows) == s.PageSize || size >= pageBytes {
			p.next = values
			break
		}
		m := connector.Incoming{Payload: payload.Detect(message.JSON, "", "", body), Meta: message.Meta{message.MetaSource: name}}
		p.rows, p.messages, size = append(p.rows, values), append(p.messages, m), size+len(body)
	}
	return p, cmp.Or(r.Err(), r.Close())
}

// limit asks for one row more than a page, which shows whether there are more.
func (s *source) limit() string { return fmt.Sprint(" LIMIT ", s.PageSize+1) }

// loadPosition returns the position under key, which is zero if there is none.
func loadPosition[T any](ctx context.Context, in connector.Inlet, key string) (position T, err error) {
	text, err := in.Position(ctx, key)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &position)
	}
	return position, err
}

// collect stores messages and the position after them, even if ctx has ended.
func collect[T any](ctx context.Context, in connector.Inlet, key string, position T, messages ...connector.Incoming) error {
	text, err := json.Marshal(position)
	if err != nil {
		return err
	}
	return in.Collect(context.WithoutCancel(ctx), connector.Mark{Key: key, Position: string(text)}, messages...)
}
