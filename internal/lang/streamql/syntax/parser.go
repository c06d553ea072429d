package syntax

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits on a script, which bound every recursion over its tree.
const (
	MaxFileSize  = 1 << 20 // bytes
	MaxNesting   = 100     // the depth of parentheses, calls and NOT within each other
	MaxOperators = 10_000  // in one statement
)

// Parse returns the script in f, or its first fault as an [*Error].
func (f *File) Parse() (*Script, error) {
	if len(f.text) > MaxFileSize {
		return nil, f.Errorf(Position{1, 1}, "the script is larger than %d MiB; split it into several", MaxFileSize>>20)
	}
	if !utf8.ValidString(f.text) {
		l := lexer{f.text, Position{1, 1}}
		l.takeWhile(func(r rune) bool { return r != utf8.RuneError })
		return nil, f.Errorf(l.at, "the script is not in UTF-8; save it in that encoding")
	}
	p := parser{file: f, tokens: f.tokens}
	for p.peek(0).kind != endToken {
		if !p.accept(";") {
			p.statement()
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.script, nil
}

// A parser keeps its first fault and then sees the end of the file, so that its
// rules run out without checking for errors.
type parser struct {
	file   *File
	tokens []token // the tokens not yet taken
	err    error
	script Script

	nesting, operators int
	partition          *Partition // the one being read
	meaning            []string   // the tokens taken so far, each in its plainest spelling
}

func (p *parser) peek(n int) token { return p.tokens[min(n, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	if t.kind == stringToken {
		p.meaning = append(p.meaning, strconv.Quote(t.text))
	} else {
		p.meaning = append(p.meaning, t.text)
	}
	return t
}

// mark returns a place from which the meaning of what follows can be read or respelt.
func (p *parser) mark() int { return len(p.meaning) }

func (p *parser) meaningSince(mark int) string { return strings.Join(p.meaning[mark:], " ") }

func (p *parser) respell(mark int, plain string) { p.meaning = append(p.meaning[:mark], plain) }

// accept takes the given keywords or symbols if they all come next.
func (p *parser) accept(texts ...string) bool {
	for i, text := range texts {
		if !p.peek(i).is(text) {
			return false
		}
	}
	p.tokens = p.tokens[len(texts):]
	for _, text := range texts {
		p.meaning = append(p.meaning, strings.ToLower(text))
	}
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(text)
	}
}

// closeList takes the bracket that ends a list whose items commas separate.
func (p *parser) closeList() {
	if !p.accept(")") {
		p.expected("a comma or )")
	}
}

func (p *parser) name(what string) Name {
	if !p.peek(0).isName() {
		p.expected(what)
	}
	t := p.next()
	return Name{t.Position, t.text}
}

func (p *parser) quoted(what string) token {
	if p.peek(0).kind != stringToken {
		p.expected(what + " in quotes")
	}
	return p.next()
}

func (p *parser) fail(at Position, format string, args ...any) {
	if p.err == nil {
		p.err = p.file.Errorf(at, format, args...)
		p.tokens = p.tokens[len(p.tokens)-1:]
	}
}

// expected fails at the next token.
func (p *parser) expected(what string) {
	switch t := p.peek(0); {
	case t.kind == faultyToken:
		p.fail(t.Position, "%s", t.text)
	case t.kind == endToken:
		p.fail(t.Position, "expected %s, but the script ends", what)
	case t.kind == stringToken, t.kind == codeToken, p.file.isSecret(t.Position):
		p.fail(t.Position, "expected %s here", what)
	default:
		p.fail(t.Position, "expected %s, not %q", what, t.text)
	}
}

func (p *parser) statement() {
	p.operators = 0
	notes := p.annotations()
	t := p.peek(0)
	if notes.purge != nil && !t.is("partition") {
		p.fail(t.Position, "@purge belongs to a partition; move it before PARTITION WITH")
	}
	switch {
	case t.isAny("insert", "update", "delete"):
		p.statementWithTarget(notes)
	case p.partition != nil:
		p.expected("a query or END")
	case p.accept("create"):
		p.create(notes)
	case p.accept("partition"):
		p.partitionBlock(t.Position, notes)
	case t.is("define"):
		p.fail(t.Position, "write CREATE in place of DEFINE")
	case t.isAny("from", "select"):
		p.fail(t.Position, "a query begins with its target; write INSERT INTO Target SELECT … FROM Stream")
	case notes != annotations{} || t.kind != endToken && !t.is(";"):
		p.expected("CREATE or INSERT")
	}
	last := p.peek(0).kind == endToken || p.partition != nil && p.peek(0).is("end")
	if !last && !p.accept(";") {
		p.expected("; to end the statement")
	}
}
