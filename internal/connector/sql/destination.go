package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/payload"
)

// successState is the SQLSTATE of a statement that worked.
const successState = "00000"

type destination struct {
	db        *database
	statement *statement
}

func (d *destination) Close() error {
	d.db.disconnect()
	return nil
}

// Send runs the statement in a transaction of its own. Were it to commit by
// itself, one that was given up on while it waited for a lock could take effect
// after its own retry.
func (d *destination) Send(ctx context.Context, req connector.Request) message.Report {
	values, err := d.values(req)
	if err != nil {
		return message.Report{Outcome: message.Refusal, Problem: message.ProblemOf(err)}
	}
	var rows int64
	err = d.db.write(ctx, func(conn *sql.Conn) error {
		result, err := conn.ExecContext(ctx, d.statement.text, values...)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	if err == nil {
		return message.Report{Outcome: message.Success, Reply: reply(successState, message.JSON, fmt.Sprintf(`{"rows":%d}`, rows))}
	}

	report := message.Report{Outcome: message.SendError, Problem: d.db.describe(ctx, err)}
	f, answered := d.db.fault(err)
	_, committing := errors.AsType[commitError](err)
	switch {
	case answered && f.refuses():
		report.Outcome, report.Reply = message.Refusal, reply(f.code, message.Text, f.text)
	case committing && !f.rolledBack():
		report.Unanswered = true
	}
	return report
}

// values returns what to bind for each parameter. A missing or empty value is NULL.
func (d *destination) values(req connector.Request) ([]any, error) {
	values := make([]any, len(d.statement.parameters))
	for i, p := range d.statement.parameters {
		if p.name == wholePayload {
			values[i] = req.Payload.Bytes
			continue
		}
		text, err := req.Values(p.path)
		if err != nil {
			return nil, fmt.Errorf("fill %s: %w", p, err)
		}
		if text != "" {
			values[i] = text
		}
	}
	return values, nil
}

func reply(status string, format message.Format, body string) *message.Reply {
	return &message.Reply{Status: status, Payload: payload.Detect(format, "", "", []byte(body))}
}
