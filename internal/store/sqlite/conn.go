package sqlite

import (
	"context"
	"fmt"
	"iter"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sluice-engine/sluice/internal/message"
)

// maxMemory is a connection's ceiling, not its use. Writing the largest message
// takes a few copies of it.
const maxMemory = 4<<30 - 1<<16

// A conn is a connection that keeps its first error, after which statements do
// nothing and queries give no rows. Its user looks at err once, at the end.
type conn struct {
	db         *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	err        error
}

func openConn(path, pragmas string) (*conn, error) {
	// modeof gives the WAL the database file's permissions.
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: "modeof=" + strings.ReplaceAll(url.QueryEscape(path), "+", "%20")}
	db, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), maxMemory), uri.String())
	if err != nil {
		return nil, err
	}
	c := &conn{db: db, statements: map[string]*sqlite3.Stmt{}}
	if c.script("PRAGMA busy_timeout = 10000; PRAGMA temp_store = MEMORY;" + pragmas); c.err != nil {
		_ = c.close()
		return nil, c.err
	}
	return c, nil
}

func (c *conn) close() error {
	c.closeStatements()
	return c.db.Close()
}

func (c *conn) closeStatements() {
	for _, s := range c.statements {
		_ = s.Close() // it repeats the statement's last error
	}
	clear(c.statements)
}

func (c *conn) check(err error) {
	if c.err == nil {
		c.err = err
	}
}

// script runs statements without preparing them for reuse, which a PRAGMA
// needs: a prepared one acts when it is prepared.
func (c *conn) script(sql string) {
	if c.err == nil {
		c.err = c.db.Exec(sql)
	}
}

// transact runs f in a transaction, which it commits unless something failed.
func (c *conn) transact(begin string, f func()) (err error) {
	defer func() {
		if p := recover(); p != nil { // the driver panics when it runs out of memory
			c.err = fmt.Errorf("sqlite: %v", p)
		}
		err, c.err = c.err, nil
		if !c.db.GetAutocommit() {
			c.db.SetInterrupt(context.Background())
			_ = c.db.Exec("ROLLBACK") // err says what matters
		}
	}()
	c.sql(begin).run()
	f()
	c.sql("COMMIT").run()
	return nil
}

// A statement takes its parameters in order, and is then run or queried.
type statement struct {
	c     *conn
	stmt  *sqlite3.Stmt
	bound int
	large bool // it holds a payload, which should not linger in SQLite's memory
}

func (c *conn) sql(text string) statement {
	stmt := c.statements[text]
	if stmt == nil && c.err == nil {
		if stmt, _, c.err = c.db.PrepareFlags(text, sqlite3.PREPARE_PERSISTENT); c.err == nil {
			c.statements[text] = stmt
		}
	}
	return statement{c: c, stmt: stmt}
}

func (s statement) int64(v int64) statement {
	if s.bound++; s.c.err == nil {
		s.c.err = s.stmt.BindInt64(s.bound, v)
	}
	return s
}

func (s statement) text(v string) statement {
	if s.bound++; s.c.err == nil {
		s.c.err = s.stmt.BindText(s.bound, v)
	}
	return s
}

func (s statement) blob(v []byte) statement {
	if v == nil {
		v = []byte{} // nil would be NULL
	}
	if s.bound++; s.c.err == nil {
		s.c.err = s.stmt.BindBlob(s.bound, v)
	}
	s.large = s.large || len(v) > 64<<10
	return s
}

func (s statement) int(v int) statement        { return s.int64(int64(v)) }
func (s statement) id(v message.ID) statement  { return s.int64(int64(v)) }
func (s statement) time(v time.Time) statement { return s.int64(nanos(v)) }

func (s statement) bool(v bool) statement {
	if v {
		return s.int64(1)
	}
	return s.int64(0)
}

func (s statement) problem(p message.Problem) statement { return s.text(p.Cause).text(p.Detail) }

// payload binds the columns format, content_type, charset and bytes.
func (s statement) payload(p message.Payload) statement {
	return s.text(string(p.Format)).text(p.ContentType).text(p.Charset).blob(p.Bytes)
}

func (s statement) run() {
	if s.c.err == nil {
		s.c.err = s.stmt.Exec()
	}
	if s.large && s.stmt != nil {
		s.c.check(s.stmt.ClearBindings())
	}
}

// rows yields each row of the result.
func (s statement) rows() iter.Seq[*row] {
	return func(yield func(*row) bool) {
		if s.c.err != nil {
			return
		}
		defer func() {
			s.c.check(s.stmt.Err())
			s.c.check(s.stmt.Reset())
		}()
		r := row{stmt: s.stmt}
		for s.stmt.Step() && yield(&r) {
			r.column = 0
		}
	}
}

// scalar returns the first column of the first row, or 0.
func (s statement) scalar() int64 {
	for r := range s.rows() {
		return r.int64()
	}
	return 0
}

// collect reads each row of the result with scan.
func collect[T any](s statement, scan func(*row) T) []T {
	var all []T
	for r := range s.rows() {
		all = append(all, scan(r))
	}
	return all
}

// A row gives its columns in order.
type row struct {
	stmt   *sqlite3.Stmt
	column int
}

func (r *row) next() int {
	r.column++
	return r.column - 1
}

func (r *row) int64() int64   { return r.stmt.ColumnInt64(r.next()) }
func (r *row) text() string   { return r.stmt.ColumnText(r.next()) }
func (r *row) blob() []byte   { return r.stmt.ColumnBlob(r.next(), nil) }
func (r *row) int() int       { return int(r.int64()) }
func (r *row) id() message.ID { return message.ID(r.int64()) }
func (r *row) bool() bool     { return r.int64() != 0 }

func (r *row) time() time.Time {
	if n := r.int64(); n != 0 {
		return time.Unix(0, n)
	}
	return time.Time{}
}

func (r *row) problem() message.Problem { return message.Problem{Cause: r.text(), Detail: r.text()} }

func (r *row) address() message.Address {
	return message.Address{Channel: r.text(), Destination: r.text()}
}

func (r *row) payload() message.Payload {
	return message.Payload{Format: message.Format(r.text()), ContentType: r.text(), Charset: r.text(), Bytes: r.blob()}
}

func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}
