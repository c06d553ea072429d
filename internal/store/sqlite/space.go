package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ncruces/go-sqlite3"
	"golang.org/x/sync/semaphore"

	"github.com/sluice-engine/sluice/internal/disk"
	"github.com/sluice-engine/sluice/internal/setting"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/relational"
)

// Space implements [store.Keeper].
func (s *Store) Space() (store.Space, error) { return space(s.driver.path) }

func space(path string) (store.Space, error) {
	free, err := disk.Free(filepath.Dir(path))
	return store.Space{Used: fileSize(path) + fileSize(path+"-wal"), Free: free}, err
}

// fileSize is 0 for a file that does not exist.
func fileSize(path string) setting.Size {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return setting.Size(info.Size())
}

// Shrink implements [store.Keeper]. It leaves a few free pages, since under steady
// load the next messages need them, and moving pages costs as much as writing them.
func (s *Store) Shrink(ctx context.Context) (more bool, err error) {
	const step, leastSpare, mostSpare = 1024, 256, 16384 // pages of 4 KB
	err = s.driver.Transact(ctx, relational.WriteUnsynced, func(tx relational.Tx) error {
		r, err := tx.Query("SELECT freelist_count, page_count FROM pragma_freelist_count, pragma_page_count", nil)
		if err != nil {
			return err
		}
		var excess int64
		if r.Next() {
			excess = r.Int(0) - min(max(r.Int(1)/50, leastSpare), mostSpare)
		}
		if err := r.Close(); err != nil || excess <= 0 {
			return err
		}
		more = excess > step
		s.driver.wal.owed.Store(true) // the file gets shorter only at a checkpoint
		return tx.(*conn).script(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", step))
	})
	if err == nil && !more {
		s.driver.trimWAL(0)
	}
	return more, err
}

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
	c.noteFailure(err)
	return err
}
