package sql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

const (
	clockLayout = "15:04:05.999999999"
	wallLayout  = time.DateOnly + " " + clockLayout

	// An HL7 time may end in a component that gives its precision.
	precision = `(?:\^[YLDHMS]?)?$`
)

var (
	// timeSyntax matches a time of HL7, which has no punctuation, or of ISO 8601.
	timeSyntax = regexp.MustCompile(`^(\d{4})-?(\d\d)-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d)(\.\d+)?)?)?)?` +
		` ?(?:(Z)|([+-]\d\d):?(\d\d)?)?` + precision)
	// bareDigits matches a time that has digits alone. If it is no whole date, a server would
	// guess where the year ends.
	bareDigits  = regexp.MustCompile(`^(\d+)(?:\.\d+)?(?:[+-]\d{4})?` + precision)
	clockSyntax = regexp.MustCompile(`^([01]\d|2[0-3])(?:([0-5]\d)([0-5]\d(?:\.\d+)?)?)?(?:[+-]\d{4})?$`)

	// These paths are well formed.
	messageTime, _         = payload.ParseTemplatePath("MSH-7")
	originalMessageTime, _ = payload.ParseTemplatePath("original.MSH-7")
)

// A writtenTime is a time as a message gives it.
type writtenTime struct {
	time.Time
	hasClock, hasZone bool
}

func readTime(text string) (writtenTime, bool) {
	m := timeSyntax.FindStringSubmatch(text)
	if m == nil {
		return writtenTime{}, false
	}
	orZero := func(digits string) string { return cmp.Or(digits, "00") }
	t, err := time.Parse(time.RFC3339, fmt.Sprintf("%s-%s-%sT%s:%s:%s%s%s:%s",
		m[1], m[2], m[3], orZero(m[4]), orZero(m[5]), orZero(m[6]), m[7], cmp.Or(m[9], "+00"), orZero(m[10])))
	return writtenTime{t, m[4] != "", m[8]+m[9] != ""}, err == nil
}

// time writes a date or a time in the one form that PostgreSQL and MySQL read rightly, and from which
// a [typedRunner] starts.
func (b binder) time(a argument) (driver.Value, error) {
	fromHL7 := a.path.Format() == message.HL7
	t, ok := readTime(a.text)
	if a.kind == clock {
		// Outside HL7, two digits are more likely seconds than an hour.
		if m := clockSyntax.FindStringSubmatch(a.text); m != nil && (fromHL7 || m[2] != "") {
			return m[1] + ":" + cmp.Or(m[2], "00") + ":" + cmp.Or(m[3], "00"), nil
		}
		if ok && t.hasClock {
			return t.Format(clockLayout), nil
		}
		return a.text, nil
	}

	// Outside HL7, ten digits are more likely seconds since 1970 than a date with an hour.
	const unixDigits = 10
	if m := bareDigits.FindStringSubmatch(a.text); m != nil && strings.Trim(m[1], "0") != "" && (!ok || len(m[1]) == unixDigits && !fromHL7) {
		return nil, a.misfit("it is not a whole date, such as 20260301, 20260301101500 or 2026-03-01T10:15:00Z")
	}
	if !ok {
		return a.text, nil
	}
	if fromHL7 && !t.hasZone && (a.kind == instant || a.kind == sessionTime) {
		if err := b.assumeMessageZone(a, &t); err != nil {
			return nil, err
		}
	}
	switch {
	case a.kind == date:
		return t.Format(time.DateOnly), nil
	case !t.hasZone, a.kind == localTime && !t.hasClock:
		return t.Format(wallLayout), nil
	case a.kind == instant:
		return t.Format(time.RFC3339Nano), nil
	}
	// The column takes no zone: PostgreSQL would drop it, and MariaDB refuse it.
	return zonedTime(t.Time), nil
}

// A zonedTime is a time with a zone, on its way to a column that takes none.
type zonedTime time.Time

// putInSessionZone replaces each [zonedTime] in rows with the time that the session's clock
// shows at that instant. Only the server knows the session's zone, so it is asked once for all.
func putInSessionZone(ctx context.Context, tx *transaction, rows [][]driver.Value) error {
	var (
		places []*driver.Value
		times  []time.Time
	)
	for _, row := range rows {
		for i := range row {
			if t, ok := row[i].(zonedTime); ok {
				places, times = append(places, &row[i]), append(times, time.Time(t))
			}
		}
	}
	if len(times) == 0 {
		return nil
	}
	conn, err := tx.open(ctx)
	if err != nil {
		return err
	}
	offsets, err := tx.db.zoneOffsets(ctx, conn, times)
	if err != nil {
		return err
	}
	for i, place := range places {
		*place = times[i].In(time.FixedZone("", offsets[i])).Format(wallLayout)
	}
	return nil
}

// assumeMessageZone follows HL7's rule that the zone of MSH-7, if it has one,
// holds for every time in the message that states none.
func (b binder) assumeMessageZone(a argument, t *writtenTime) error {
	path := messageTime
	if a.path.Original() {
		path = originalMessageTime
	}
	text, err := b.Values(path)
	if err != nil {
		return a.unfit(err)
	}
	if sent, ok := readTime(text); ok && sent.hasZone {
		_, offset := sent.Zone()
		t.Time, t.hasZone = t.Add(-time.Duration(offset)*time.Second), true
	}
	return nil
}
