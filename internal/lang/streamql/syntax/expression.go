package syntax

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
)

// An expressionParser reads expressions, and keeps them within the limits.
type expressionParser struct {
	cursor
	nesting, operators int
}

// precedence ranks the binary operators. The highest binds tightest.
var precedence = map[string]int{
	"or": 1, "and": 2,
	"in": 3,
	"==": 4, "!=": 4,
	"<": 5, "<=": 5, ">": 5, ">=": 5,
	"+": 6, "-": 6,
	"*": 7, "/": 7, "%": 7,
}

func (p *expressionParser) expression() Expr {
	e := p.binary(1)
	switch t := p.peek(0); {
	case t.is("="):
		p.fail(t.Position, "write == to compare")
	case t.is("<>"):
		p.fail(t.Position, "write != for unequal")
	}
	return e
}

// binary reads operands that are joined by operators of at least the given rank.
func (p *expressionParser) binary(rank int) Expr {
	left := p.unary()
	for {
		t := p.peek(0)
		operator := strings.ToLower(t.text)
		if precedence[operator] < rank || !p.accept(operator) {
			return left
		}
		if p.operators++; p.operators > MaxOperators {
			p.fail(t.Position, "the statement has more than %d operators; split it into several", MaxOperators)
		}
		switch {
		case operator != "in":
			left = &Binary{t.Position, operator, left, p.binary(precedence[operator] + 1)}
		case p.peek(0).is("("):
			p.fail(t.Position, "IN takes a table; for a list, write list:contains(list:create(a, b), x)")
		default:
			left = &In{t.Position, left, p.name("the name of a table")}
		}
	}
}

func (p *expressionParser) unary() Expr {
	// Every recursion of the parser passes through here.
	defer func() { p.nesting-- }()
	at := p.peek(0).Position
	if p.nesting++; p.nesting > MaxNesting+1 {
		p.fail(at, "the expression is nested more than %d levels deep; compute part of it in an earlier query", MaxNesting)
	}
	if p.accept("not") {
		return &Not{at, p.unary()}
	}
	operand := p.primary()
	at = p.peek(0).Position
	if !p.accept("is") {
		return operand
	}
	var test Expr = &IsNull{at, operand}
	if p.accept("not") {
		test = &Not{at, test}
	}
	p.expect("NULL")
	return test
}

func (p *expressionParser) primary() Expr {
	t, after := p.peek(0), p.peek(1)
	switch {
	case p.accept("("):
		e := p.expression()
		p.expect(")")
		return e
	case t.kind == stringToken:
		return &Literal{t.Position, value.OfString(p.next().text)}
	case t.kind == numberToken, t.isAny("-", "+") && after.kind == numberToken:
		return &Literal{t.Position, p.number()}
	case t.isAny("-", "+"):
		p.fail(t.Position, "only a number takes a sign; write 0 - x to negate x")
	case t.isAny("true", "false"):
		return &Literal{t.Position, value.OfBool(p.next().is("true"))}
	case p.accept("null"):
		return &Literal{Position: t.Position}
	case t.is("from") && after.isName() && !after.isAny("from", "as", "is", "and", "or"):
		// This is the keyword, after a stray comma, and not a column of that name.
	case t.isName() && after.isAny("(", ":"):
		return p.call()
	case t.isName():
		return p.column()
	}
	p.expected("an expression")
	return &Literal{Position: t.Position}
}

func (p *expressionParser) column() *Column {
	name := p.name("the name of a column")
	c := &Column{Position: name.Position, Name: name.Text}
	if p.accept("[") {
		c.Stream, c.Name, c.Index = name.Text, "", new(p.eventIndex())
		p.expect("]")
	}
	if p.accept(".") {
		c.Stream, c.Name = name.Text, p.name("the name of a column").Text
	}
	return c
}

func (p *expressionParser) eventIndex() int {
	switch {
	case p.accept("last", "-"):
		return -1 - p.count()
	case p.accept("last"):
		return -1
	}
	return p.count()
}

func (p *expressionParser) call() *Call {
	mark := p.mark()
	c := &Call{Name: p.name("the name of a function")}
	if p.accept(":") {
		c.Text += ":" + p.name("the name of a function").Text
	}
	p.respell(mark, strings.ToLower(c.Text))
	p.expect("(")
	if p.accept(")") || strings.EqualFold(c.Text, "count") && p.accept("*", ")") {
		return c
	}
	for more := true; more; more = p.accept(",") {
		c.Args = append(c.Args, p.expression())
	}
	p.closeList()
	return c
}

var numberForm = regexp.MustCompile(`(?i)^(?:(\d+)(l?)|((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)([fd]?))$`)

// number reads a number or a duration, with any sign.
func (p *expressionParser) number() value.Value {
	sign := ""
	if p.peek(0).kind == symbolToken {
		sign = p.next().text
	}
	if unitOf(p.peek(1)) != 0 {
		ms := p.duration()
		if sign == "-" {
			ms = -ms
		}
		return value.OfLong(ms)
	}
	t := p.next()
	m := numberForm.FindStringSubmatch(t.text)
	if m == nil {
		p.fail(t.Position, "%s is not a number; write one like 7, 7L, 7f, 7.5, 7e2 or 7 sec", t.text)
		return value.Value{}
	}
	typ, fix := value.Double, ""
	switch whole, suffix := m[1] != "", strings.ToLower(m[2]+m[4]); {
	case suffix == "l":
		typ = value.Long
	case suffix == "f":
		typ = value.Float
	case whole:
		typ, fix = value.Int, "; add L for a long"
	}
	v, ok := value.Parse(sign+m[1]+m[3], typ)
	if !ok {
		p.fail(t.Position, "%s is too large for the type %s%s", t.text, typ, fix)
	}
	return v
}

// duration adds up parts such as 1 min 5 sec, in milliseconds.
func (p *expressionParser) duration() (ms int64) {
	mark := p.mark()
	for p.peek(0).kind == numberToken && unitOf(p.peek(1)) != 0 {
		t, unit := p.next(), unitOf(p.next())
		n, err := strconv.ParseInt(t.text, 10, 64)
		if err != nil || n > (math.MaxInt64-ms)/unit {
			p.fail(t.Position, "a duration is made of whole numbers, as in 1 min 30 sec, and must fit a long")
		}
		ms += n * unit
	}
	p.respell(mark, strconv.FormatInt(ms, 10)+"L")
	return ms
}

// MaxPeriod is the longest time that anything waits, in milliseconds. It keeps sums of times from overflowing.
const MaxPeriod = 1000 * 365 * day

// period reads a duration for which something waits.
func (p *expressionParser) period() int64 {
	at := p.peek(0).Position
	if p.peek(0).kind != numberToken || unitOf(p.peek(1)) == 0 {
		p.expected("a duration such as 10 min")
	}
	ms := p.duration()
	if ms < 1 || ms > MaxPeriod {
		p.fail(at, "this duration must be from 1 millisec to 1000 years")
	}
	return ms
}

// Period reads an option whose value is a duration. Its error is an [*Error].
func (f *File) Period(o Option) (int64, error) {
	p := expressionParser{cursor: cursor{file: f, tokens: lex(o.Value)}}
	if ms := p.period(); p.err == nil && p.peek(0).kind == endToken {
		return ms, nil
	}
	return 0, f.Errorf(o.ValuePos, "%s must be a duration from 1 millisec to 1000 years, such as '10 min'", o.Spelling)
}

const day = 24 * 60 * 60 * 1000

var (
	units = map[string]int64{
		"millisecond": 1, "second": 1000, "minute": 60 * 1000, "hour": 60 * 60 * 1000,
		"day": day, "week": 7 * day, "month": 30 * day, "year": 365 * day,
	}
	shortUnits = map[string]string{"millisec": "millisecond", "sec": "second", "min": "minute"}
)

// Unit returns the full singular name, in lower case, of a unit of time, and
// how many milliseconds it stands for. That is 0 if word is no unit.
func Unit(word string) (name string, ms int64) {
	word = strings.ToLower(word)
	name, short := shortUnits[word]
	if !short {
		name = strings.TrimSuffix(word, "s")
	}
	return name, units[name]
}

func unitOf(t token) (ms int64) {
	if t.kind == wordToken {
		_, ms = Unit(t.text)
	}
	return ms
}

func (p *expressionParser) count() int {
	n, err := strconv.ParseInt(p.peek(0).text, 10, 32)
	if p.peek(0).kind != numberToken || err != nil {
		p.expected("a number of events")
	}
	p.next()
	return int(n)
}
