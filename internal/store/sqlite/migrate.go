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

func (w *writer) migrate() error {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	w.script("PRAGMA synchronous = FULL")
	return w.transact("BEGIN IMMEDIATE", func() {
		version := int(w.sql("SELECT user_version FROM pragma_user_version").scalar())
		ours := w.sql("SELECT application_id FROM pragma_application_id").scalar() == applicationID
		switch {
		case w.sql("SELECT journal_mode = 'wal' FROM pragma_journal_mode").scalar() != 1:
			w.check(errors.New("its file system does not support SQLite's WAL mode; put the data folder on a local disk"))
		case !ours && w.sql("SELECT count(*) FROM sqlite_schema").scalar() > 0:
			w.check(errors.New("it is not a Sluice store; move it away, or choose another folder with --data"))
		case version > len(names):
			w.check(fmt.Errorf("it was written by a newer Sluice (format %d; this one reads up to %d); run that version or a later one", version, len(names)))
		}
		for ; version < len(names) && w.err == nil; version++ {
			sql, err := migrations.ReadFile(names[version])
			w.check(err)
			w.script(fmt.Sprintf("%s; PRAGMA user_version = %d; PRAGMA application_id = %d", sql, version+1, applicationID))
		}
	})
}
