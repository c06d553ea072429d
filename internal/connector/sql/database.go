package sql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"sync"

	"golang.org/x/sync/semaphore"
)

// maxConnections leaves most of a server's to others.
const maxConnections = 8

// A database runs transactions, and no statement twice.
//
// An [sql.DB] repeats a statement on another connection when its driver says
// [driver.ErrBadConn], and an [sql.Conn] does not, so every statement goes
// through one of those. So do BEGIN and COMMIT, because nothing interrupts the
// Commit of MySQL's driver.
type database struct {
	*dialect
	target
	// inUse is the limit on connections. At the pool's own limit, it would dial
	// for those who wait with no deadline.
	inUse *semaphore.Weighted

	mu   sync.Mutex
	pool *sql.DB // nil until it is needed
}

func newDatabase(d *dialect, t target) *database {
	return &database{dialect: d, target: t, inUse: semaphore.NewWeighted(maxConnections)}
}

// String returns the URL without its user and parameters.
func (db *database) String() string { return db.scheme + "://" + db.address + "/" + db.name }

func (db *database) open() *sql.DB {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.pool == nil {
		db.pool = sql.OpenDB(db.connector)
		db.pool.SetMaxIdleConns(maxConnections)
	}
	return db.pool
}

// disconnect closes the connections. A later transaction makes new ones.
func (db *database) disconnect() {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.pool != nil {
		_ = db.pool.Close() // it fails only over connections that are already dead
		db.pool = nil
	}
}

// A commitError is the failure of COMMIT itself, which may have taken effect.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }

// write runs work in a transaction. After any error but a [commitError], it has had no effect.
func (db *database) write(ctx context.Context, work func(*sql.Conn) error) error {
	return db.transact(ctx, []string{"START TRANSACTION"}, work)
}

// read runs work in a transaction that sees one moment, and can change nothing.
func (db *database) read(ctx context.Context, work func(*sql.Conn) error) error {
	return db.transact(ctx, db.snapshot, work)
}

func (db *database) transact(ctx context.Context, begin []string, work func(*sql.Conn) error) error {
	if err := db.inUse.Acquire(ctx, 1); err != nil {
		return err
	}
	defer db.inUse.Release(1)
	conn, err := db.begin(ctx, begin)
	if err != nil {
		return err
	}
	defer conn.Close()

	if err = cmp.Or(work(conn), ctx.Err()); err == nil {
		if err = execute(ctx, conn, "COMMIT"); err == nil {
			return nil
		}
		err = commitError{err}
	}
	if execute(ctx, conn, "ROLLBACK") != nil {
		discard(conn) // which rolls back too
	}
	return err
}

// begin passes over idle connections that turn out to be dead. That is safe,
// since nothing has been asked of them but to begin.
func (db *database) begin(ctx context.Context, statements []string) (*sql.Conn, error) {
	for pool := db.open(); ; {
		reused := pool.Stats().Idle > 0
		conn, err := pool.Conn(ctx)
		if err != nil {
			return nil, err
		}
		if err = execute(ctx, conn, statements...); err == nil {
			return conn, nil
		}
		discard(conn)
		if !reused {
			return nil, err
		}
	}
}

func execute(ctx context.Context, conn *sql.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// discard closes a connection, and keeps it from going back to the pool.
func discard(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// arguments collects the values of one statement.
type arguments struct {
	dialect *dialect
	values  []any
}

// add returns the placeholder for v. Placeholders must stand in the order of their adding.
func (a *arguments) add(v value) string {
	a.values = append(a.values, a.dialect.bind(v))
	return a.dialect.placeholder(len(a.values))
}
