package sql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"strings"

	mysqldriver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-engine/sluice/internal/connector/secure"
	"github.com/sluice-engine/sluice/internal/message"
)

// A fault is a server's complaint.
type fault struct {
	code  string // as the server's manual has it
	state string // the five characters of an SQLSTATE, as PostgreSQL uses them
	text  string // which may quote values
}

func (f fault) class() string { return f.state[:min(2, len(f.state))] }

// refuses reports whether the values are at fault, so that they would fail again.
func (f fault) refuses() bool {
	return slices.Contains([]string{"22", "23", "44", "45"}, f.class()) || f.state == "P0001" || f.state == "54000"
}

// rolledBack reports whether a commit that met the fault is known not to have happened.
func (f fault) rolledBack() bool { return f.refuses() || f.class() == "40" && f.state != "40003" }

// meanings has Sluice's words for an SQLSTATE, or else for its class.
var meanings = map[string]string{
	"08":    "dropped the connection",
	"22":    "refused a value of the wrong type, form or size",
	"23":    "refused a row that breaks a constraint",
	"23502": "refused a row that lacks a required value",
	"23503": "refused a row that breaks a foreign key",
	"23505": "refused a row that it already has",
	"25006": "is read-only here; check that it is not a replica, and that a query changes nothing",
	"28":    "refused the login; check the user, the password and whether it requires TLS",
	"3D":    "has no such database; check the URL",
	"40":    "gave way to another transaction, as in a deadlock",
	"42":    "cannot run the SQL; check its syntax, names and types",
	"42501": "does not allow that for this user; grant the right",
	"42703": "has no column of that name; check the spelling and letter case",
	"42P01": "has no table of that name; create it, or check the spelling",
	"44":    "refused a row that its view does not allow",
	"45":    "refused it in a trigger or procedure",
	"53":    "is short of connections, memory or disk",
	"54000": "refused a value that is too large",
	"55P03": "gave up waiting for a lock",
	"57":    "stopped the statement, or is starting or shutting down",
	"P0001": "refused it in a trigger or procedure",
}

// describe puts an error from the database into words. One that is already a
// problem is kept.
func (db *database) describe(ctx context.Context, err error) message.Problem {
	if f, ok := db.fault(err); ok {
		meaning := cmp.Or(meanings[f.state], meanings[f.class()], "reported an error")
		return message.Problemf("%s %s (error %s)", db, meaning, f.code).With(f.text)
	}
	switch {
	case errors.Is(err, mysqldriver.ErrNoTLS), strings.Contains(err.Error(), "server refused TLS"): // pgx marks this in no other way
		return message.Problemf("%s does not offer TLS; turn it on there, or set tls to false to send passwords and rows in the clear", db)
	case errors.Is(err, driver.ErrBadConn), errors.Is(err, mysqldriver.ErrInvalidConn), errors.Is(err, pgconn.ErrConnClosed):
		err = io.EOF
	}
	return secure.DescribeAttempt(ctx, err, db.address)
}
