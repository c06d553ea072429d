package postgres

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// A statement is one of package relational's, in PostgreSQL's own SQL.
type statement struct {
	sql string
	// forRows does the same for many rows, with an array for each parameter. Only
	// a plain insert and an update by id have it.
	forRows string
	updates string // the table, for such an update
}

var (
	indexAdvice = regexp.MustCompile(`INDEXED BY \w+`)
	parameter   = regexp.MustCompile(`\?\d*`)
	plainInsert = regexp.MustCompile(`^(INSERT INTO \w+ (?:\([\w\s,]+\)\s+)?)VALUES \([?, ]+\)( ON CONFLICT DO NOTHING)?$`)
	updateByID  = regexp.MustCompile(`^(UPDATE (\w+) SET [\w\s,=()?]+) WHERE id = \?$`)
)

// Each shape of filter is a statement of its own, so not all are remembered.
const maxTranslations = 1000

var (
	translations     sync.Map // of *statement
	translationCount atomic.Int32
)

func translate(sql string) *statement {
	if s, ok := translations.Load(sql); ok {
		return s.(*statement)
	}
	s := &statement{sql: number(strings.ReplaceAll(indexAdvice.ReplaceAllString(sql, ""), "IN ?", "= ANY(?)"), "$")}
	parameters := "?" + strings.Repeat(", ?", max(strings.Count(sql, "?")-1, 0))
	unnest := "unnest(" + number(parameters, "$") + ")"
	if m := plainInsert.FindStringSubmatch(sql); m != nil {
		s.forRows = m[1] + "SELECT * FROM " + unnest + m[2]
	} else if m := updateByID.FindStringSubmatch(sql); m != nil {
		s.forRows = number(m[1]+" FROM "+unnest+" AS given("+number(parameters, "p")+") WHERE id = ?", "p")
		s.updates = m[2]
	}
	if translationCount.Load() < maxTranslations {
		translationCount.Add(1)
		translations.Store(sql, s)
	}
	return s
}

// number replaces each parameter in sql by a prefix and its number.
func number(sql, prefix string) string {
	n := 0
	return parameter.ReplaceAllStringFunc(sql, func(p string) string {
		if n++; p == "?" {
			return prefix + strconv.Itoa(n)
		}
		return prefix + p[1:]
	})
}
