package sqlite

import (
	"errors"
	"io"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// When a sync fails, Linux gives up on the writes that it could not store. They
// can still be read, and the next sync succeeds without them. SQLite takes the
// failed commit back, but the unsynced commits before it stay as a hole in the
// WAL on the disk, and after a power cut nothing beyond the hole would be found,
// however well it was synced. So a WAL that may have a hole is written again.

// checkpointPages is the length of the WAL at which it is copied into the database.
// Every sender waits meanwhile, so a longer one would show in their slowest answers.
const checkpointPages = 1024

// watchWAL takes checkpoints over from SQLite, which keeps quiet when their sync fails.
func (c *conn) watchWAL() {
	c.db.WALHook(func(db *sqlite3.Conn, schema string, pages int) error {
		if pages >= checkpointPages {
			_, _, err := db.WALCheckpoint(schema, sqlite3.CHECKPOINT_PASSIVE)
			c.noteFailure(err) // the commit stands, and the next one tries again
		}
		return nil
	})
}

func (c *conn) noteFailure(err error) { c.holed = c.holed || errors.Is(err, sqlite3.IOERR) }

// mendWAL writes the WAL over itself if it may have a hole, for the next sync to store.
func (c *conn) mendWAL() error {
	if !c.holed {
		return nil
	}
	handle, err := c.db.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
	if err != nil {
		return err
	}
	wal := handle.(vfs.File)
	size, err := wal.Size()
	if err == nil {
		_, err = io.Copy(io.NewOffsetWriter(wal, 0), io.NewSectionReader(wal, 0, size))
	}
	c.holed = err != nil
	return err
}
