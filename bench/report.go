package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// A unit is how a kind of figure is written.
type unit struct {
	decimals int
	suffix   string
}

var (
	perSecond      = unit{0, "/s"}
	inMegabytes    = unit{0, " MB"}
	inMilliseconds = unit{1, " ms"}
	percentOfACore = unit{1, "% of a core"}
)

func (u unit) format(v float64) string {
	if u.decimals == 0 {
		return grouped(int(math.Round(v))) + u.suffix
	}
	return strconv.FormatFloat(v, 'f', u.decimals, 64) + u.suffix
}

// grouped writes 1234567 as 1,234,567.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

// A target bounds a ratio.
type target struct {
	text string
	met  func(ratio float64) bool
}

func atLeast(bound float64) target {
	return target{fmt.Sprint("≥ ", bound), func(ratio float64) bool { return ratio >= bound }}
}

func atMost(bound float64) target {
	return target{fmt.Sprint("≤ ", bound), func(ratio float64) bool { return ratio <= bound }}
}

// A line holds the cells of one line of the table.
type line struct {
	row, work, sluice, against, ratio, target, verdict string
}

// compare judges Sluice's figure by its ratio to another.
func compare(work string, u unit, ours float64, against string, theirs float64, t target) line {
	ratio := ours / theirs
	return line{
		work: work, sluice: u.format(ours), against: against + ": " + u.format(theirs),
		ratio: fmt.Sprintf("%.2f", ratio), target: t.text, verdict: verdict(t.met(ratio)),
	}
}

// limit judges a figure that must stay under a bound.
func limit(work string, u unit, ours, bound float64) line {
	return line{work: work, sluice: u.format(ours), target: fmt.Sprint("< ", bound, u.suffix), verdict: verdict(ours < bound)}
}

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

type report struct {
	setting string // the machine and the flags
	lines   []line
}

// add drops the figures of a row that failed, since they cannot be trusted.
func (r *report) add(row string, lines []line, err error) {
	if err != nil {
		word := "failed"
		if errors.Is(err, errMissing) {
			word = "skipped"
		}
		reason, _, _ := strings.Cut(err.Error(), "\n")
		lines = []line{{verdict: fmt.Sprintf("**%s**: %s", word, reason)}}
	}
	for _, l := range lines {
		l.row = row
		r.lines = append(r.lines, l)
	}
}

func (r *report) write(w io.Writer) {
	fmt.Fprintf(w, "%s\n\n| Row | Work | Sluice | Against | Ratio | Target | Met |\n|---|---|--:|---|--:|---|---|\n", r.setting)
	for _, l := range r.lines {
		fmt.Fprintf(w, "| %s |\n", strings.Join([]string{l.row, l.work, l.sluice, l.against, l.ratio, l.target, l.verdict}, " | "))
	}
}
