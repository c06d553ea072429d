package relational

import (
	"fmt"
	"io/fs"
)

// Migrations are the scripts that lead from each format to the next. The number
// of those applied is a store's format. A released one never changes.
type Migrations []string

// ReadMigrations returns the scripts in a driver's embedded folder named
// migrations, in order of their names.
func ReadMigrations(files fs.FS) (m Migrations) {
	// Embedded files can always be read.
	names, _ := fs.Glob(files, "migrations/*.sql")
	for _, name := range names {
		script, _ := fs.ReadFile(files, name)
		m = append(m, string(script))
	}
	return m
}

// After returns the scripts that a store in the given format has yet to run.
func (m Migrations) After(format int) (Migrations, error) {
	if format > len(m) {
		return nil, fmt.Errorf("it was written by a newer Sluice (format %d; this one reads up to %d); run that version or a later one", format, len(m))
	}
	return m[format:], nil
}
