package sql

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-engine/sluice/internal/base/phrase"
	"github.com/sluice-engine/sluice/internal/format/payload"
)

// wholePayload is the one :name of a destination's statement.
const wholePayload = "payload"

// A statement is SQL from the settings or from a script, with the driver's placeholders in place of ours.
type statement struct {
	text       string // ends in a new line, so that more can follow a comment
	parameters []parameter
	tokens     []token
}

// A parameter is :name or {{PATH}}, or in a script's statement a question mark.
type parameter struct {
	name  string
	path  payload.Path
	place int // of a question mark, from 1
}

func (p parameter) String() string {
	switch {
	case p.name != "":
		return ":" + p.name
	case p.place > 0:
		return fmt.Sprintf("the ? for value %d", p.place)
	}
	return "{{" + p.path.String() + "}}"
}

var (
	// A word includes a colon that follows it, and a cast includes both its colons. So neither the
	// slice a[1:n] nor the cast x::text is taken to hold a :name parameter.
	wordSyntax      = regexp.MustCompile(`^(?:[\pL\d_][\pL\d_$]*(?:::?)?|::)`)
	namedSyntax     = regexp.MustCompile(`^:([\pL_][\pL\d_]*)`)
	quotedParameter = regexp.MustCompile(`\{\{[^{}]+\}\}|^'%?:[\pL_][\pL\d_]*%?'$`)
	// callEscape matches the call of a procedure as JDBC and ODBC write it for any server.
	callEscape = regexp.MustCompile(`(?is)^\s*\{\s*call\s+([^(}]+?)\s*(?:\((.*)\))?\s*\}[\s;]*$`)
)

// A parser reads as much of SQL as it takes to find the parameters.
type parser struct {
	*dialect
	statement
	fromScript bool // so that its parameters are question marks, and nothing else
	rest       string
	written    strings.Builder // the statement's text so far
	// outer holds, for each open bracket, the tokens that came before it.
	outer [][]token
	ended bool // by a semicolon
}

func parse(d *dialect, text string) (*statement, error) {
	return (&parser{dialect: d, rest: text}).parse()
}

func parseFromScript(d *dialect, text string) (*statement, error) {
	if m := callEscape.FindStringSubmatch(text); m != nil {
		text = fmt.Sprintf(d.call, m[1], m[2])
	}
	return (&parser{dialect: d, rest: text, fromScript: true}).parse()
}

func (p *parser) parse() (*statement, error) {
	for p.rest != "" {
		if err := p.next(); err != nil {
			return nil, err
		}
	}
	if p.text = p.written.String() + "\n"; strings.TrimSpace(p.text) == "" {
		return nil, errors.New("it is empty; write the SQL to run")
	}
	for len(p.outer) > 0 { // the server will say what is wrong
		p.closeBracket()
	}
	return &p.statement, nil
}

// next reads one token.
func (p *parser) next() error {
	r, size := utf8.DecodeRuneInString(p.rest)
	opening := p.opening.FindString(p.rest)
	comment := opening != "" && strings.ContainsRune("-/#", r)
	switch {
	case p.ended && !comment && r != ';' && !unicode.IsSpace(r):
		return errors.New("it holds more than one statement; keep one, which may call a procedure")
	case opening != "":
		return p.readEnclosed(opening, comment)
	case p.fromScript && r == '?':
		p.readQuestionMark()
		return nil
	case p.fromScript && p.ownPlaceholder.MatchString(p.rest):
		return fmt.Errorf("there is no value for %s; write ? for each value", p.ownPlaceholder.FindString(p.rest))
	case !p.fromScript && strings.HasPrefix(p.rest, "{{"):
		return p.readPath()
	case p.ownPlaceholder.MatchString(p.rest):
		return fmt.Errorf("there is no value for %s; write {{PATH}} in a statement, or :column in mark", p.ownPlaceholder.FindString(p.rest))
	case r == ';' && (p.isBlock == nil || !p.isBlock(at(p.tokens, 0))):
		p.rest, p.ended = p.rest[size:], true
		return nil
	}
	if m := namedSyntax.FindStringSubmatch(p.rest); m != nil && !p.fromScript {
		p.replace(len(m[0]), parameter{name: m[1]})
		return nil
	}
	word := wordSyntax.FindString(p.rest)
	length := max(size, len(word))
	switch {
	case r == '(':
		p.outer, p.tokens = append(p.outer, p.tokens), nil
	case r == ')' && len(p.outer) > 0:
		p.closeBracket()
	case !unicode.IsSpace(r):
		p.tokens = append(p.tokens, token{text: p.rest[:length], name: word})
	}
	p.keep(length)
	return nil
}

func (p *parser) closeBracket() {
	last := len(p.outer) - 1
	brackets := token{text: "(", inner: p.tokens}
	p.tokens, p.outer = p.outer[last], p.outer[:last]
	p.tokens = append(p.tokens, brackets)
}

func (p *parser) keep(length int) {
	p.written.WriteString(p.rest[:length])
	p.rest = p.rest[length:]
}

func (p *parser) replace(length int, with parameter) {
	p.parameters = append(p.parameters, with)
	p.tokens = append(p.tokens, token{parameter: len(p.parameters)})
	p.written.WriteString(p.placeholder(len(p.parameters)))
	p.rest = p.rest[length:]
}

// readQuestionMark reads a parameter. But for a server that has ? in its operators, ?? stands for that character.
func (p *parser) readQuestionMark() {
	if strings.HasPrefix(p.rest, "??") && !p.ownPlaceholder.MatchString("?") {
		p.tokens, p.rest = append(p.tokens, token{text: "?"}), p.rest[1:]
		p.keep(1)
		return
	}
	// The spaces keep a placeholder such as $1 from joining a word or a digit beside it.
	p.written.WriteByte(' ')
	p.replace(1, parameter{place: len(p.parameters) + 1})
	p.written.WriteByte(' ')
}

func (p *parser) readEnclosed(opening string, comment bool) error {
	after, closed := p.skip(opening, p.rest[len(opening):])
	if !closed {
		return fmt.Errorf("a %s is never closed; end it", opening)
	}
	length := len(p.rest) - len(after)
	if found := quotedParameter.FindString(p.rest[:length]); found != "" && !comment && !p.fromScript {
		return fmt.Errorf("%s is inside quotes, where no value can be bound; write it without them, and join it to other text with CONCAT", strings.Trim(found, "'%"))
	}
	switch text, quote := p.rest[:length], opening; {
	case quote == p.nameQuote:
		p.tokens = append(p.tokens, token{text: text, name: strings.ReplaceAll(text[1:length-1], quote+quote, quote)})
	case quote == "[":
		p.tokens = append(p.tokens, token{text: text, name: strings.ReplaceAll(text[1:length-1], "]]", "]")})
	case !comment:
		p.tokens = append(p.tokens, token{text: text})
	}
	p.keep(length)
	return nil
}

func (p *parser) readPath() error {
	inner, after, closed := strings.Cut(p.rest[len("{{"):], "}}")
	if !closed {
		return errors.New("a {{ is never closed; end the path with }}")
	}
	path, err := payload.ParseTemplatePath(inner)
	if err == nil {
		p.replace(len(p.rest)-len(after), parameter{path: path})
	}
	return err
}

// has reports whether a keyword stands outside all brackets.
func (s *statement) has(word string) bool {
	for i, t := range s.tokens {
		if t.is(word) && !at(s.tokens, i-1).is(".") {
			return true
		}
	}
	return false
}

// isPlainChange reports whether the statement changes rows by itself, and not through a procedure.
func (s *statement) isPlainChange() bool {
	return at(s.tokens, 0).is("INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE")
}

// hasTop reports whether a query begins with SQL Server's limit, and not with a column named top.
func (s *statement) hasTop() bool {
	_, rest := cut(s.tokens[:min(len(s.tokens), 4)], "TOP")
	count := at(rest, 1).text
	return count == "(" || count != "" && unicode.IsDigit(rune(count[0]))
}

func (s *statement) checkAsQuery() error {
	switch {
	case len(s.parameters) > 0:
		return fmt.Errorf("a query takes no values, such as %s; remove that condition, and under cursor Sluice adds its own", s.parameters[0])
	case s.has("LIMIT") || s.has("FETCH") || s.hasTop():
		return errors.New("its own limit would hide rows from Sluice, which takes them a page at a time; remove it, and set page_size")
	case s.has("UPDATE") || s.has("DELETE"):
		return errors.New("a query may neither change nor lock rows; write a plain SELECT, and put the change under mark")
	}
	return nil
}

func (s *statement) checkAsMark() error {
	if len(s.parameters) == 0 {
		return errors.New("it names no column of the row, so it would also mark rows that were not taken; add a condition such as WHERE id = :id")
	}
	for _, p := range s.parameters {
		if p.name == "" {
			return fmt.Errorf("%s is a path; here write a column of the query, as in :id", p)
		}
	}
	return nil
}

func (s *statement) checkAsCall(d *dialect) error {
	switch first := at(s.tokens, 0); {
	case len(s.parameters) > d.maxValues:
		return fmt.Errorf("it takes more than %d values; divide it", d.maxValues)
	case !first.is(d.scriptVerbs...) && !first.is("("):
		return fmt.Errorf("a run's statements are one transaction, which Sluice begins and ends, so it must begin with %s", phrase.Or(d.scriptVerbs))
	}
	return nil
}

func (s *statement) checkAsDelivery() error {
	for _, p := range s.parameters {
		if p.name != "" && p.name != wholePayload {
			return fmt.Errorf("%s names nothing; write {{PATH}} for a value from the message, or :%s for all of it", p, wholePayload)
		}
	}
	return nil
}
