package console

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/auth"
)

// A form holds the fields of a request, both those in its URL and those in its body.
type form url.Values

// text returns a field without the space around it.
func (f form) text(name string) string { return strings.TrimSpace(url.Values(f).Get(name)) }

func (f form) checked(name string) bool { return f.text(name) != "" }

// number returns a field that is a whole number from 0, or 0 if it is empty.
func (f form) number(name string) (int, error) {
	if f.text(name) == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(f.text(name))
	if err != nil || n < 0 {
		return 0, invalid("%s must be a whole number", name)
	}
	return n, nil
}

// time reads a datetime-local field, in the node's zone.
func (f form) time(name string) (time.Time, error) {
	if f.text(name) == "" {
		return time.Time{}, nil
	}
	t, err := time.ParseInLocation("2006-01-02T15:04", f.text(name), time.Local)
	if err != nil {
		return t, invalid("%q is not a time; write one like 2026-03-01T08:30", f.text(name))
	}
	return t, nil
}

// grant reads a role, and channels that are set apart by commas or spaces.
func (f form) grant() auth.Grant {
	g := auth.Grant{Role: auth.Role(f.text("role"))}
	g.Channels = append(g.Channels, strings.Fields(strings.ReplaceAll(f.text("channels"), ",", " "))...)
	return g
}
