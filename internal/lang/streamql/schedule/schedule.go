// Package schedule says when triggers and windows that follow the calendar are due.
package schedule

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// searchYears reaches the rarest day that a line can name, such as a fifth Monday in February.
const searchYears = 50

var (
	parser = cron.MustNewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
		cron.StepWildcard | cron.Extended).WithMaxSearchYears(searchYears)
	// weekdayNumber matches a number that is neither a step nor the count after a #.
	weekdayNumber = regexp.MustCompile(`(^|[,-])[1-7]`)
)

// A Cron is a schedule in the form of the Quartz library.
type Cron struct {
	times cron.Schedule
	zone  *time.Location
}

// ParseCron reads second, minute, hour, day of the month, month and day of the week, with Sunday as 1.
func ParseCron(line string, zone *time.Location) (*Cron, error) {
	const form = "write second, minute, hour, day of the month, month and day of the week, as in '0 30 6 ? * MON-FRI'"
	fields := strings.Fields(strings.ReplaceAll(strings.ToUpper(line), "?", "*"))
	if len(fields) == 7 && fields[6] == "*" {
		fields = fields[:6]
	}
	if len(fields) != 6 || strings.Contains(line, "=") {
		return nil, errors.New("a cron expression has six fields, and no year; " + form)
	}
	for i, field := range fields[:3] {
		if strings.HasPrefix(field, "/") {
			fields[i] = "*" + field
		}
	}
	// The library counts the days of the week from 0, and writes the last Friday as 5#L.
	if fields[5] == "L" {
		fields[5] = "7"
	} else if day, last := strings.CutSuffix(fields[5], "L"); last {
		fields[5] = day + "#L"
	}
	fields[5] = weekdayNumber.ReplaceAllStringFunc(fields[5], func(s string) string { return s[:len(s)-1] + string(s[len(s)-1]-1) })
	times, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, form)
	}
	c := &Cron{times, zone}
	if c.After(0) == Never {
		return nil, errors.New("this cron expression never fires; name a day that its month has, or L for the last day")
	}
	return c, nil
}

// Never is later than any time.
const Never = math.MaxInt64

// After returns the first time of the schedule after t. Both are in milliseconds since 1970.
func (c *Cron) After(t int64) int64 {
	next := c.times.Next(time.UnixMilli(t).In(c.zone))
	if next.IsZero() {
		return Never
	}
	return next.UnixMilli()
}
