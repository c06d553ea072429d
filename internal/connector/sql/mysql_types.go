package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

var mysqlKinds = map[string]kind{
	"TINYINT": integer, "SMALLINT": integer, "MEDIUMINT": integer, "INT": integer, "BIGINT": integer, "YEAR": integer,
	"BIT": bits, "DECIMAL": decimal, "FLOAT": single, "DOUBLE": decimal, "JSON": document,
	"BINARY": binary, "VARBINARY": binary, "TINYBLOB": binary, "BLOB": binary, "MEDIUMBLOB": binary, "LONGBLOB": binary,
	"GEOMETRY": binary, "POINT": binary, "LINESTRING": binary, "POLYGON": binary, "VECTOR": binary,
	"MULTIPOINT": binary, "MULTILINESTRING": binary, "MULTIPOLYGON": binary, "GEOMETRYCOLLECTION": binary,
	"DATE": date, "TIME": clock, "DATETIME": localTime, "TIMESTAMP": sessionTime,
}

func mysqlKind(declared string) kind { return declaredKind(mysqlKinds, declared) }

func mysqlColumns(ctx context.Context, conn *sql.Conn, s *statement, slots slots) ([]column, error) {
	castKind := func(declared string) kind { return onlyTime(mysqlKind(declared)) } // MySQL casts anything else from text
	return catalog{castKind, mysqlTable, mysqlProcedure}.columns(ctx, conn, s, slots)
}

// mysqlTable lists a table's columns. The account needs some right to the table, but not the right
// to read it.
func mysqlTable(ctx context.Context, conn *sql.Conn, table qualified) (columns []column, err error) {
	rows, err := ask(ctx, conn, "SHOW COLUMNS FROM "+table.String())
	if f, answered := mysqlFault(err); answered && f.class() == "42" {
		return nil, nil // if that is truly a table's name, the statement fails in the same way
	}
	var invisible []column // these have no place among the values of an INSERT
	for _, row := range rows {
		name, declared, extra := row[0].Text, row[1].Text, row[len(row)-1].Text
		if c := (column{name: name, kind: mysqlKind(declared)}); strings.Contains(extra, "INVISIBLE") {
			invisible = append(invisible, c)
		} else {
			columns = append(columns, c)
		}
	}
	return append(columns, invisible...), err
}

func mysqlProcedure(ctx context.Context, conn *sql.Conn, name qualified) (arguments []column, err error) {
	rows, err := ask(ctx, conn, `SELECT data_type FROM information_schema.parameters
		WHERE specific_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND specific_name = ? AND routine_type = 'PROCEDURE'
		ORDER BY ordinal_position`, name.qualifier(), name.last())
	for _, row := range rows {
		arguments = append(arguments, column{kind: mysqlKind(row[0].Text)})
	}
	return arguments, err
}

// bindInMySQL sends integers and floats as numbers, and not as text. MySQL would convert text to a
// DOUBLE, which has too few digits for a large integer and too many to equal a FLOAT.
func bindInMySQL(v value) driver.Value {
	switch v.Kind {
	case integer:
		if n, err := strconv.ParseUint(v.Text, 10, 64); err == nil && n > math.MaxInt64 {
			return n
		}
	case single:
		if f, err := strconv.ParseFloat(v.Text, 32); err == nil && numberSyntax().MatchString(v.Text) {
			return f
		}
	}
	return v.integerOrPlain()
}

func mysqlZoneOffsets(ctx context.Context, conn *sql.Conn, times []time.Time) (offsets []int, err error) {
	offsets = make([]int, len(times))
	for i := 0; i < len(times) && err == nil; i++ {
		offsets[i], err = mysqlZoneOffset(ctx, conn, times[i])
	}
	return offsets, err
}

func mysqlZoneOffset(ctx context.Context, conn *sql.Conn, at time.Time) (seconds int, err error) {
	// The server converts only within these years, so it is asked about the same day in the nearest.
	const firstYear, lastYear = 1971, 2037
	at = at.UTC()
	at = at.AddDate(min(max(at.Year(), firstYear), lastYear)-at.Year(), 0, 0)
	utc := at.Format(time.DateTime)
	err = conn.QueryRowContext(ctx, "SELECT TIMESTAMPDIFF(SECOND, ?, CONVERT_TZ(?, '+00:00', @@time_zone))", utc, utc).Scan(&seconds)
	return seconds, err
}

// timestampsInUTC returns a copy of rows in which the TIMESTAMPs at some places are
// instants. The server gives them in the session's zone, whose rules only it knows.
func timestampsInUTC(ctx context.Context, conn *sql.Conn, rows []row, places []int) ([]row, error) {
	const convert = "CAST(CONVERT_TZ(?, @@time_zone, '+00:00') AS DATETIME(6))"
	if len(rows) == 0 {
		return nil, nil
	}
	zoned := make([]row, len(rows))
	for i := range rows {
		zoned[i] = slices.Clone(rows[i])
	}
	for _, place := range places {
		locals := make([]any, len(rows))
		for i := range rows {
			locals[i] = rows[i][place].plain()
		}
		converted, err := ask(ctx, conn, "SELECT "+convert+strings.Repeat(", "+convert, len(rows)-1), locals...)
		if err != nil {
			return nil, err
		}
		for i, utc := range converted[0] {
			if t, ok := readTime(utc.Text); ok { // NULL and the zero date stay as they are
				zoned[i][place] = newValue(instant, t.Time)
			}
		}
	}
	return zoned, nil
}
