package sqlite

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

// openReader opens a connection that cannot write, and on which the SQL
// function contains(format, content_type, charset, bytes, text) is [store.Contains].
func openReader(path string) (*conn, error) {
	c, err := openConn(path, "PRAGMA query_only = ON")
	if err != nil {
		return nil, err
	}
	err = c.db.CreateFunction("contains", 5, sqlite3.DETERMINISTIC, func(ctx sqlite3.Context, arg ...sqlite3.Value) {
		p := message.Payload{Format: message.Format(arg[0].Text()), ContentType: arg[1].Text(), Charset: arg[2].Text()}
		text := arg[4].Text()
		p.Bytes = arg[3].RawBlob()
		ctx.ResultBool(store.Contains(p, text))
	})
	if err != nil {
		_ = c.close()
		return nil, err
	}
	return c, nil
}

// stateConditions are spelt out, since only a literal lets SQLite use a partial index.
var stateConditions = map[message.State]string{
	message.Queued:    "d.state = 'queued' AND NOT " + suspended,
	message.Suspended: suspended,
	message.Delivered: "d.state = 'delivered'",
	message.Failed:    "d.state = 'failed'",
	message.Cancelled: "d.state = 'cancelled'",
	message.Filtered:  "d.state = 'filtered'",
}

// A where gathers conditions and their parameters.
type where struct {
	conditions []string
	binders    []func(statement) statement
}

func (w *where) add(condition string, texts ...string) {
	w.conditions = append(w.conditions, "("+condition+")")
	for _, text := range texts {
		w.binders = append(w.binders, func(s statement) statement { return s.text(text) })
	}
}

func (w *where) addText(condition, text string) {
	if text != "" {
		w.add(condition, text)
	}
}

func (w *where) addNumber(condition string, n int64) {
	if n != 0 {
		w.add(condition)
		w.binders = append(w.binders, func(s statement) statement { return s.int64(n) })
	}
}

// filtered returns the query head over the deliveries that match f, followed by tail.
func (c *conn) filtered(head string, f store.Filter, tail string) statement {
	w := where{conditions: []string{"true"}}
	if len(f.IDs) > 0 {
		ids, err := json.Marshal(f.IDs)
		c.check(err)
		w.add("d.id IN (SELECT value FROM json_each(?))", string(ids))
	}
	w.addNumber("d.id IN (WITH m(id) AS (VALUES (?)) SELECT id FROM messages WHERE id IN m UNION SELECT id FROM deliveries WHERE message_id <> id AND message_id IN m)", int64(f.MessageID))
	if len(f.States) > 0 {
		w.add(c.anyState(f.States))
		if !slices.ContainsFunc(f.States, finished) {
			w.add("d.state = 'queued' OR d.state = 'failed'") // the index unfinished
		}
	}
	if f.Cause != "" {
		w.add("d.state = 'failed' AND d.cause_id = ?", f.Cause)
	}
	if f.Blocking {
		w.add("d.state = 'failed' AND d.in_line AND NOT d.behind")
	}
	if f.NoReplays {
		w.addNumber("d.marks & ? = 0", markReplay)
	}
	w.addNumber("d.id > ?", int64(f.After))
	w.addNumber("d.id <= ?", int64(f.UpTo))
	w.addNumber("d.created >= ?", nanos(f.Since))
	w.addText("l.channel = ?", f.Channel)
	w.addText("l.channel <> ?", f.ExceptChannel)
	w.addText("l.destination = ?", f.Destination)
	w.addText("l.queue = ?", f.Queue)
	if f.Line != nil {
		w.add("d.line = ?", *f.Line)
	}
	for _, t := range f.Terms {
		const messages = "SELECT message_id FROM terms WHERE name = ? AND value = ?"
		w.add("d.id IN ("+messages+" UNION SELECT id FROM deliveries WHERE message_id <> id AND message_id IN ("+messages+"))", t.Name, t.Value, t.Name, t.Value)
	}
	if f.Text != "" {
		const contains = "SELECT contains(format, content_type, charset, bytes, ?) FROM "
		w.add("("+contains+"messages WHERE id = d.message_id) OR ("+contains+"versions WHERE id = d.version_id)", f.Text, f.Text)
	}

	s := c.sql(head + fromDeliveries + "WHERE " + strings.Join(w.conditions, " AND ") + " " + tail)
	for _, bind := range w.binders {
		s = bind(s)
	}
	return s
}

func (c *conn) anyState(states []message.State) string {
	var conditions []string
	for _, s := range slices.Compact(slices.Sorted(slices.Values(states))) {
		condition, ok := stateConditions[s]
		if !ok {
			c.check(fmt.Errorf("%q is not a stored state", s))
		}
		conditions = append(conditions, condition)
	}
	return strings.Join(conditions, " OR ")
}

func finished(s message.State) bool { return !s.Waiting() && s != message.Failed }
