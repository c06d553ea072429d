package sqlite

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ncruces/go-sqlite3"
	"golang.org/x/sync/semaphore"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/store/relational"
)

// walLimit is the size to which SQLite cuts the WAL back when it starts it again,
// which it does long before that unless a reader is in the way.
const walLimit = 32 * setting.MB

// A wal is what keeps operators from growing the WAL for ever. It can start again
// only when no transaction reads from it, and theirs may follow without a gap.
type wal struct {
	inspectors *semaphore.Weighted // each operator's transaction holds one of [readers]
	owed       atomic.Bool         // it is to be emptied whatever its size

	trimming sync.Mutex
	gaveUp   time.Time // on waiting for operators
}

// trimWAL empties a WAL that needs it, if the operators' transactions end within
// patience. New ones wait meanwhile, and commits do not.
func (d driver) trimWAL(patience time.Duration) {
	w := d.wal
	if !w.owed.Load() && fileSize(d.path+"-wal") <= walLimit || !w.trimming.TryLock() {
		return
	}
	defer w.trimming.Unlock()
	if !w.inspectors.TryAcquire(readers) {
		if time.Since(w.gaveUp) < 10*patience { // a backup is under way, and will try when it ends
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if w.inspectors.Acquire(ctx, readers) != nil {
			w.gaveUp = time.Now()
			return
		}
	}
	defer w.inspectors.Release(readers)
	w.owed.Store(d.Lend(context.Background(), relational.Write, (*conn).truncateWAL) != nil) // a commit will tell what is wrong
}

// truncateWAL waits only as long as the engine's own reads take.
func (c *conn) truncateWAL() error {
	if err := cmp.Or(c.mendWAL(), c.script("PRAGMA busy_timeout = 100")); err != nil {
		return err
	}
	defer func() { _ = c.db.BusyTimeout(busyTimeout) }() // it cannot fail
	_, _, err := c.db.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
	if c.noteFailure(err); err != nil {
		return err
	}
	// The pages in memory have not been scrubbed, and would take remains into the next WAL.
	return c.db.ReleaseMemory()
}

// Wipe implements [store.Keeper]. A purge has overwritten what it removed, but in
// the WAL: the file has the old pages until a checkpoint, and the WAL has older ones.
func (s *Store) Wipe(context.Context) error {
	s.driver.wal.owed.Store(true)
	if s.driver.trimWAL(time.Second); s.driver.wal.owed.Load() {
		return errors.New("the store's log cannot be emptied while a backup, a verify or a long query is reading, or the disk is failing")
	}
	return nil
}
