package sqlite

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sluice-engine/sluice/internal/store/relational"
)

const (
	// maxMemory is a connection's ceiling, not its use. Writing the largest message
	// takes a few copies of it.
	maxMemory = 4<<30 - 1<<16
	// maxStatements bounds what a connection keeps prepared, since each shape of
	// filter is a statement of its own.
	maxStatements = 100
	busyTimeout   = 10 * time.Second
)

// A conn is a connection, which opens when it is first needed, and the
// [relational.Tx] of the transaction that it is in.
type conn struct {
	path       string
	vfs        string // empty for the operating system's
	readOnly   bool
	db         *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	bloated    bool // see [conn.shrink]
	holed      bool // see [conn.mendWAL]
}

func (c *conn) open() error {
	if c.db != nil {
		return nil
	}
	// modeof gives the WAL the database file's permissions.
	query := "modeof=" + strings.ReplaceAll(url.QueryEscape(c.path), "+", "%20")
	if c.readOnly {
		query += "&mode=ro"
	}
	if c.vfs != "" {
		query += "&vfs=" + c.vfs
	}
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(c.path), RawQuery: query}
	db, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), maxMemory), uri.String())
	if err != nil {
		return err
	}
	if err := cmp.Or(db.BusyTimeout(busyTimeout), db.Exec("PRAGMA temp_store = MEMORY")); err != nil {
		_ = db.Close()
		return err
	}
	c.db, c.statements = db, map[string]*sqlite3.Stmt{}
	return nil
}

func (c *conn) Close() error {
	c.closeStatements()
	db := c.db
	c.db = nil
	return db.Close()
}

func (c *conn) closeStatements() {
	for _, s := range c.statements {
		_ = s.Close() // it repeats the statement's last error
	}
	clear(c.statements)
}

// script runs statements without preparing them for reuse, which a PRAGMA
// needs: a prepared one acts when it is prepared.
func (c *conn) script(sql string) error {
	if err := c.open(); err != nil {
		return err
	}
	return c.db.Exec(sql)
}

// scalar returns the first column of a query's first row, or "".
func (c *conn) scalar(sql string) (value string, err error) {
	stmt, _, err := c.db.Prepare(sql)
	if err != nil {
		return "", err
	}
	if stmt.Step() {
		value = stmt.ColumnText(0)
	}
	return value, cmp.Or(stmt.Err(), stmt.Close())
}

// transact runs f in a transaction, which it commits unless f fails.
func (c *conn) transact(ctx context.Context, begin string, f func() error) (err error) {
	if err := c.open(); err != nil {
		return err
	}
	if len(c.statements) > maxStatements {
		c.closeStatements()
	}
	c.db.SetInterrupt(ctx)
	defer func() {
		c.noteFailure(err)
		if p := recover(); p != nil { // the driver panics when it runs out of memory
			err = fmt.Errorf("sqlite: %v", p)
		}
		if c.db.SetInterrupt(context.Background()); !c.db.GetAutocommit() {
			_ = c.db.Exec("ROLLBACK") // err says what matters
		}
	}()
	if err := c.db.Exec(begin); err != nil {
		return err
	}
	if err := f(); err != nil {
		return err
	}
	return c.Exec("COMMIT", nil)
}

func (c *conn) Clock() relational.Clock { return relational.Clock{} }

func (c *conn) Exec(sql string, args []relational.Value) error {
	stmt, err := c.prepare(sql, args)
	if err != nil {
		return err
	}
	err = stmt.Exec()
	for i := range args {
		if len(args[i].Blob) > 64<<10 { // a payload should not linger in SQLite's memory
			return errors.Join(err, stmt.ClearBindings())
		}
	}
	return err
}

func (c *conn) Query(sql string, args []relational.Value) (relational.Rows, error) {
	stmt, err := c.prepare(sql, args)
	return rows{stmt, c}, err
}

func (c *conn) prepare(sql string, args []relational.Value) (stmt *sqlite3.Stmt, err error) {
	if stmt = c.statements[sql]; stmt == nil {
		own := strings.ReplaceAll(sql, "IN ?", "IN (SELECT value FROM json_each(?))")
		if stmt, _, err = c.db.PrepareFlags(own, sqlite3.PREPARE_PERSISTENT); err != nil {
			return nil, err
		}
		c.statements[sql] = stmt
	}
	for i := range args {
		c.met(args[i].Blob)
		if err := bind(stmt, i+1, &args[i]); err != nil {
			return nil, err
		}
	}
	return stmt, nil
}

func bind(stmt *sqlite3.Stmt, parameter int, v *relational.Value) error {
	switch v.Kind {
	case relational.Int:
		return stmt.BindInt64(parameter, v.Int)
	case relational.Text:
		return stmt.BindText(parameter, v.Text)
	case relational.Blob:
		if v.Blob == nil { // it would be NULL
			return stmt.BindZeroBlob(parameter, 0)
		}
		return stmt.BindBlob(parameter, v.Blob)
	default:
		list, _ := json.Marshal(v.List) // numbers always can be
		return stmt.BindRawText(parameter, list)
	}
}

type rows struct {
	stmt *sqlite3.Stmt
	conn *conn
}

func (r rows) Next() bool             { return r.stmt.Step() }
func (r rows) Int(column int) int64   { return r.stmt.ColumnInt64(column) }
func (r rows) Text(column int) string { return r.stmt.ColumnText(column) }
func (r rows) Close() error           { return cmp.Or(r.stmt.Err(), r.stmt.Reset()) }

func (r rows) Blob(column int) []byte {
	blob := r.stmt.ColumnBlob(column, nil)
	r.conn.met(blob)
	return blob
}
