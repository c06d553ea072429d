package postgres

import (
	"embed"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-engine/sluice/internal/store/relational"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrate brings the schema to the newest format. It changes nothing in one that it refuses.
func migrate(t *tx) error {
	format, setUp, err := readFormat(t)
	if err != nil {
		return err
	}
	all := relational.ReadMigrations(migrationFiles)
	pending, err := all.After(format)
	if err != nil || len(pending) == 0 {
		return err
	}
	return t.script(fmt.Sprintf("%s %s; UPDATE sluice_format SET format = %d", setUp, strings.Join(pending, ";\n"), len(all)))
}

// readFormat returns the schema's format, or 0 and the statements that must come
// before the first migration.
func readFormat(t *tx) (format int, setUp string, err error) {
	// Unlike a look-up by name, these queries see what was created while the
	// transaction waited for its turn.
	const relations = "SELECT count(*) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = 'sluice'"
	var schemas, tables, ours int
	if err := t.scan("SELECT (SELECT count(*) FROM pg_namespace WHERE nspname = 'sluice'), ("+relations+"), ("+relations+" AND c.relname = 'sluice_format')",
		&schemas, &tables, &ours); err != nil {
		return 0, "", err
	}
	const formatTable = "CREATE TABLE sluice_format AS SELECT 0 AS format;"
	switch {
	case schemas == 0:
		return 0, "CREATE SCHEMA sluice;" + formatTable, nil
	case tables == 0: // an administrator may have made it for a role that cannot
		return 0, formatTable, nil
	case ours == 0:
		return 0, "", errors.New("its schema named sluice holds tables that are not a Sluice store; choose another database")
	}
	err = t.scan("SELECT format FROM sluice.sluice_format", &format)
	return format, "", err
}

func (t *tx) scan(sql string, columns ...*int) error {
	rows, err := t.Query(sql, nil)
	if err != nil {
		return err
	}
	if rows.Next() {
		for i, column := range columns {
			*column = int(rows.Int(i))
		}
	}
	return rows.Close()
}
