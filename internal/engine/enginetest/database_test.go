package enginetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/relational"
	"github.com/sluice-engine/sluice/internal/store/sqlite"
)

// A database is the real store, with a witness that reads what is stored, whatever the engine believes.
type database struct {
	store   store.Store // as a node alone has it
	driver  relational.Driver
	Close   func() error
	t       *testing.T
	witness *relational.Store
	queues  map[string]store.Queue // as the witness last saw them
}

func newDatabase(t *testing.T, s store.Store, d relational.Driver) *database {
	return &database{store: s, driver: d, Close: s.Close, t: t, witness: relational.New(betweenCommits{d}), queues: map[string]store.Queue{}}
}

// openDatabase opens SQLite on a [disk].
func openDatabase(t *testing.T, d *disk) (*database, error) {
	// The folder holds only a lock and shared memory. It is new each time,
	// because a process that has crashed is still being cleared away.
	name, dir := rand.Text(), t.TempDir()
	vfs.Register(name, sqlite.Scrubbing(sqlite.Gathering(d)))
	s, err := sqlite.OpenOn(name, dir)
	if err != nil {
		vfs.Unregister(name)
		return nil, err
	}
	db := newDatabase(t, s, s.Driver())
	db.Close = func() error {
		defer vfs.Unregister(name)
		return errors.Join(s.Close(), os.RemoveAll(dir))
	}
	if mode := db.pragma("journal_mode"); mode != "wal" {
		t.Fatalf("the journal mode is %q, and not the one that the engine runs in", mode)
	}
	return db, nil
}

// fileless is a store that has no files of its own to look after.
type fileless struct{ *relational.Store }

func (fileless) Backup(context.Context, string) error { return errors.ErrUnsupported }
func (fileless) Wipe(context.Context) error           { return nil }
func (fileless) Shrink(context.Context) (bool, error) { return false, errors.ErrUnsupported }
func (fileless) Space() (store.Space, error)          { return store.Space{}, errors.ErrUnsupported }

// betweenCommits reads on the writer's connection, which saves opening another.
type betweenCommits struct{ relational.Driver }

func (d betweenCommits) Transact(ctx context.Context, _ relational.Access, f func(relational.Tx) error) error {
	return d.Driver.Transact(ctx, relational.Follow, f)
}

// pragma returns the first value of a pragma, or else what went wrong.
func (db *database) pragma(name string) (value string) {
	err := db.driver.Transact(context.Background(), relational.Follow, func(tx relational.Tx) error {
		rows, err := tx.Query("SELECT * FROM pragma_"+name, nil)
		if err != nil {
			return err
		}
		if rows.Next() {
			value = rows.Text(0)
		}
		return rows.Close()
	})
	if err != nil {
		return err.Error()
	}
	return value
}

func (db *database) deliveries(f store.Filter) []message.Delivery {
	found, err := db.witness.Deliveries(context.Background(), f)
	db.mustRead(err)
	return found
}

func (db *database) unfinished() []message.Delivery {
	return db.deliveries(store.Filter{States: []message.State{message.Queued, message.Suspended, message.Failed}})
}

// heads reports whether d is the head of a line, as [ledger.lines] names it.
func (db *database) heads(d message.Delivery, line string) bool {
	_, value, _ := strings.Cut(line, "/")
	head, err := db.witness.Head(context.Background(), d.Queue, value)
	return err == nil && head.ID == d.ID
}

func (db *database) parcel(id message.ID) message.Parcel {
	p, err := db.witness.Parcel(context.Background(), id)
	db.mustRead(err)
	return p
}

// queue returns a queue as it is stored. Calls must not overlap.
func (db *database) queue(name string) store.Queue {
	effects, err := db.witness.Commit(store.AllPartitions, []store.Step{&store.CatchUp{}}, false)
	db.mustRead(err)
	for _, q := range effects.Queues {
		db.queues[q.Name] = q
	}
	return db.queues[name]
}

// mustRead fails the test, since no fault that is played here keeps a store from reading.
func (db *database) mustRead(err error) {
	if err != nil {
		db.t.Error(fmt.Errorf("the witness: %w", err))
	}
}
