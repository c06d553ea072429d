package syntax

import "unicode/utf8"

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
	var p parser
	p.cursor = cursor{file: f, tokens: f.tokens}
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

// A parser reads statements.
type parser struct {
	expressionParser
	script    Script
	partition *Partition // the one being read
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
