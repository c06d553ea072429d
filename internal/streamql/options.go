package streamql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/policy"
	"github.com/sluice-engine/sluice/internal/streamql/mapper"
	"github.com/sluice-engine/sluice/internal/streamql/syntax"
)

// actionKeys are the ways to give a stream's action.
var actionKeys = []string{syntax.OnErrorKey, "onerror.action", "on.error", "errors.on_error"}

// readOptions expands a definition's options and sorts them by who reads them.
func (c *compiler) readOptions(s *Stream, d *draft, options []Option) (err error) {
	for _, o := range options {
		if o.Value, err = expand(o.Value, c.getenv); err != nil {
			return c.Errorf(o.ValuePos, "%v", err)
		}
		d.options = append(d.options, o)
		switch {
		case slices.Contains(actionKeys, o.Key):
			if err := c.setAction(s, d, o); err != nil {
				return err
			}
		case !strings.HasPrefix(o.Key, mapper.Prefix):
			s.Options = append(s.Options, o)
		}
	}
	return nil
}

func (c *compiler) setAction(s *Stream, d *draft, o Option) error {
	action := policy.Action(strings.ToLower(o.Value))
	switch action {
	case policy.Log, policy.Store, policy.Stream:
	case policy.Wait, policy.Retry:
		if s.Kind != Sink {
			return c.Errorf(o.ValuePos, "the action %s is for sinks, since a query would fail the same way again; write store, stream or log", action)
		}
	default:
		return c.Errorf(o.ValuePos, "there is no such action; write wait, retry, store, stream or log")
	}
	if s.OnError != "" && s.OnError != action {
		return c.Errorf(o.ValuePos, "this action is %s, but line %d gives %s the action %s; keep one", action, d.actionPos.Line, s.Name, s.OnError)
	}
	s.OnError, d.actionPos = action, o.ValuePos
	return nil
}

// reference matches $${, or else ${ with any NAME} or NAME:- after it.
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)(\}|:-))?`)

var errReference = errors.New("write ${NAME} or ${NAME:-default} for a variable, and $${ for the characters themselves")

// expand replaces variables by the rules that hold in the configuration file.
// Its error quotes nothing but a variable's name.
func expand(text string, getenv func(string) (string, bool)) (string, error) {
	m := reference.FindStringSubmatch(text)
	if m == nil {
		return text, nil
	}
	before, after, _ := strings.Cut(text, m[0])
	name, value, set := m[1], "${", true
	if m[0] == "${" {
		return "", errReference
	}
	if name != "" {
		value, set = getenv(name)
	}
	if m[2] == ":-" {
		fallback, rest, err := cutDefault(after)
		if err == nil && value == "" {
			value, err = expand(fallback, getenv)
		}
		if after = rest; err != nil {
			return "", err
		}
	} else if !set {
		return "", fmt.Errorf("the variable %s is not set; set it, or write ${%[1]s:-default}", name)
	}
	after, err := expand(after, getenv)
	return before + value + after, err
}

// cutDefault cuts text at the brace that ends a default, which may itself hold
// {{column}} or another variable.
func cutDefault(text string) (fallback, rest string, err error) {
	open := 1
	for i, c := range []byte(text) {
		switch c {
		case '{':
			open++
		case '}':
			open--
		}
		if open == 0 {
			return text[:i], text[i+1:], nil
		}
	}
	return "", "", errReference
}
