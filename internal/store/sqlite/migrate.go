package sqlite

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
)

// migrations lead from each format to the next. The number of those applied is
// the store's format version, kept in user_version. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// applicationID is "Slce", and tells a Sluice store from another SQLite file.
const applicationID = 0x536c6365

// setUp brings the file to the present format. It writes nothing to one that it refuses.
func (w *writer) setUp() error {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	var version int
	if err := w.transact("BEGIN", func() { version = w.format(len(names)) }); err != nil {
		return err
	}
	if version == 0 {
		w.script("PRAGMA auto_vacuum = INCREMENTAL") // it can only be chosen before the first table exists
	}
	// Only fullfsync makes a sync reach the disk on macOS.
	w.script(`
		PRAGMA fullfsync = ON;
		PRAGMA journal_mode = WAL;
		PRAGMA synchronous = FULL;
		PRAGMA cache_size = -16384;
		PRAGMA wal_autocheckpoint = 4096;
		PRAGMA journal_size_limit = 67108864;`)
	return w.transact("BEGIN IMMEDIATE", func() {
		if w.sql("SELECT journal_mode = 'wal' FROM pragma_journal_mode").scalar() != 1 {
			w.check(errors.New("its file system does not support SQLite's WAL mode; put the data folder on a local disk"))
		}
		for ; version < len(names) && w.err == nil; version++ {
			sql, err := migrations.ReadFile(names[version])
			w.check(err)
			w.script(fmt.Sprintf("%s; PRAGMA user_version = %d; PRAGMA application_id = %d", sql, version+1, applicationID))
		}
	})
}

// format returns the file's format version, which is 0 if it is new.
func (w *writer) format(newest int) int {
	version := int(w.sql("SELECT user_version FROM pragma_user_version").scalar())
	owner := w.sql("SELECT application_id FROM pragma_application_id").scalar()
	tables := w.sql("SELECT count(*) FROM sqlite_schema").scalar()
	switch {
	case owner == 0 && version == 0 && tables == 0:
	case owner != applicationID || version < 1:
		w.check(errors.New("it is not a Sluice store; move it away, or choose another folder with --data"))
	case version > newest:
		w.check(fmt.Errorf("it was written by a newer Sluice (format %d; this one reads up to %d); run that version or a later one", version, newest))
	}
	return version
}
