package expr

import (
	"fmt"
	"time"

	"github.com/sluice-engine/sluice/internal/format/datepattern"
	"github.com/sluice-engine/sluice/internal/lang/streamql/syntax"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
	"github.com/sluice-engine/sluice/internal/message"
)

var timeFunctions = []function{
	{signature: "time:dateFormat(string, string, string?) string", nulls: givesNull, bind: bindDateFormat},
	{signature: "time:dateFormat(integer, string) string", nulls: givesNull, bind: bindDateFormat},
	{signature: "time:timestampInMilliseconds() long", run: currentMillis},
	{signature: "time:timestampInMilliseconds(string, string?) long", nulls: givesNull, bind: bindTimestamp},
	{signature: "time:dateAdd(string, integer, string, string?) string", nulls: givesNull, bind: bindDateAdd},
	{signature: "time:dateDiff(string, string, string?, string?) int", nulls: givesNull, bind: bindDateDiff},
	{signature: "time:currentTimestamp() string", bind: bindCurrentTimestamp},
}

var (
	datePattern = notation[datepattern.Pattern]{noun: "date pattern", parse: datepattern.Compile, omitted: "yyyy-MM-dd HH:mm:ss.SSS"}
	timeUnit    = notation[unit]{noun: "unit", parse: parseUnit}
)

// timeAt returns the function that reads argument i as a time in the script's
// zone: milliseconds since 1970, or text in the pattern of argument patternAt.
func (s *site) timeAt(i, patternAt int) func(*Frame, []value.Value) (time.Time, error) {
	getPattern, zone := prepare(s, patternAt, datePattern), s.Env.Zone
	return func(f *Frame, args []value.Value) (time.Time, error) {
		if args[i].Type().IsInteger() {
			return time.UnixMilli(args[i].Int64()).In(zone), nil
		}
		pattern, err := getPattern(args)
		if err != nil {
			return time.Time{}, err
		}
		t, ok := pattern.Parse(args[i].String(), time.UnixMilli(f.Now).In(zone))
		if !ok {
			return time.Time{}, message.Problemf("argument %d is not a date in its pattern", i+1).With(value.Clip(args[i].String()))
		}
		return t.In(zone), nil
	}
}

func bindDateFormat(s *site) body {
	read := s.timeAt(0, 2)
	return using(1, datePattern, func(f *Frame, to datepattern.Pattern, args []value.Value) (value.Value, error) {
		t, err := read(f, args)
		return value.OfString(to.Format(t)), err
	})(s)
}

func bindTimestamp(s *site) body {
	read := s.timeAt(0, 1)
	return func(f *Frame, args []value.Value) (value.Value, error) {
		t, err := read(f, args)
		return value.OfLong(t.UnixMilli()), err
	}
}

func bindDateAdd(s *site) body {
	read, getUnit := s.timeAt(0, 3), prepare(s, 2, timeUnit)
	return using(3, datePattern, func(f *Frame, pattern datepattern.Pattern, args []value.Value) (value.Value, error) {
		t, err := read(f, args)
		if err != nil {
			return value.Value{}, err
		}
		u, err := getUnit(args)
		if err != nil {
			return value.Value{}, err
		}
		t, ok := u.add(t, args[1].Int64())
		if !ok {
			return value.Value{}, message.Problemf("the result is outside the years 0 to %d", lastYear)
		}
		return value.OfString(pattern.Format(t)), nil
	})(s)
}

const (
	dayMillis = int64(24 * time.Hour / time.Millisecond)
	lastYear  = 9999
)

func bindDateDiff(s *site) body {
	readA, readB := s.timeAt(0, 2), s.timeAt(1, 3)
	return func(f *Frame, args []value.Value) (value.Value, error) {
		a, err := readA(f, args)
		if err != nil {
			return value.Value{}, err
		}
		b, err := readB(f, args)
		return value.OfInt(int32((wallMillis(a) - wallMillis(b)) / dayMillis)), err
	}
}

// wallMillis counts by the clock on the wall, on which the day that summer time
// begins is as long as any other.
func wallMillis(t time.Time) int64 {
	_, offset := t.Zone()
	return t.UnixMilli() + int64(offset)*1000
}

func bindCurrentTimestamp(s *site) body {
	env := s.Env
	return func(f *Frame, _ []value.Value) (value.Value, error) {
		return value.OfString(time.UnixMilli(f.Now).In(env.Zone).Format(time.DateTime)), nil
	}
}

type unit struct {
	name   string
	millis int64
}

func parseUnit(word string) (unit, error) {
	name, millis := syntax.Unit(word)
	if millis == 0 {
		return unit{}, fmt.Errorf("%q is not a unit; write year, month, week, day, hour, minute, second or millisecond", word)
	}
	return unit{name, millis}, nil
}

// add counts days and longer units by the calendar. It reports whether the
// result has a year of at most four digits.
func (u unit) add(t time.Time, n int64) (time.Time, bool) {
	if most := 2 * lastYear * 365 * dayMillis / u.millis; n > most || n < -most {
		return t, false
	}
	switch {
	case u.name == "year":
		t = addMonths(t, 12*int(n))
	case u.name == "month":
		t = addMonths(t, int(n))
	case u.millis >= dayMillis:
		t = t.AddDate(0, 0, int(n*u.millis/dayMillis))
	default:
		t = time.UnixMilli(t.UnixMilli() + n*u.millis).In(t.Location())
	}
	return t, 0 <= t.Year() && t.Year() <= lastYear
}

// addMonths stops at the end of a shorter month, where AddDate would run over.
func addMonths(t time.Time, n int) time.Time {
	lastDay := time.Date(t.Year(), t.Month()+time.Month(n)+1, 0, 0, 0, 0, 0, time.UTC).Day()
	return t.AddDate(0, n, min(lastDay-t.Day(), 0))
}
