package syntax

import "math"

// MaxStages is the most stages that one pattern has.
const MaxStages = 100

// patternFollows reports whether a pattern, and not an input, comes after FROM.
func (p *parser) patternFollows() bool {
	if p.peek(0).is("(") || p.peek(1).is("=") || p.atKeyword("every") || p.atKeyword("not") {
		return true
	}
	ahead := *p
	ahead.input()
	return ahead.peek(0).isAny("->", ",", "and", "or", "<", "+", "*", "?")
}

// atKeyword reports whether a word comes next as a keyword before a term, and not as the name of a stream.
func (p *parser) atKeyword(word string) bool {
	next := p.peek(1)
	namesStream := next.isName() && !next.isAny("as", "where", "having", "order", "limit", "offset", "window", "group", "join", "output")
	return p.peek(0).is(word) && (namesStream || next.isAny("(", FaultPrefix) || next.is(InnerPrefix) && !p.peek(3).isAny(":", "."))
}

// A patternParser flattens a pattern's brackets into stages and loops.
type patternParser struct {
	*parser
	query *Query
	link  string // the first -> or comma, which the rest must be like
	depth int
}

func (p *parser) pattern(q *Query) {
	q.Pattern = &Pattern{Position: p.peek(0).Position, Within: -1}
	(&patternParser{parser: p, query: q}).chain()
	if p.accept("within") {
		q.Pattern.Within = p.period()
	}
}

func (p *patternParser) chain() {
	for p.element(); p.peek(0).isAny("->", ","); p.element() {
		t := p.next()
		if p.link != "" && p.link != t.text {
			p.fail(t.Position, "a pattern has -> between its steps and a sequence has commas; use one of the two throughout")
		}
		p.link, p.query.Pattern.Sequence = t.text, t.is(",")
	}
}

func (p *patternParser) element() {
	pattern, at := p.query.Pattern, p.peek(0).Position
	first := len(pattern.Stages)
	if p.depth++; p.depth > MaxNesting || first == MaxStages {
		p.fail(at, "the pattern has more than %d steps or levels of brackets; split it into several", MaxStages)
	}
	repeats := p.atKeyword("every") && p.accept("every")
	if p.accept("(") {
		p.chain()
		p.expect(")")
	} else {
		pattern.Stages = append(pattern.Stages, p.stage())
	}
	if repeats {
		pattern.Loops = append(pattern.Loops, Loop{at, first, len(pattern.Stages) - 1})
	}
	p.depth--
}

func (p *patternParser) stage() Stage {
	s := Stage{Terms: []Term{p.term()}, Min: 1, Max: 1}
	t := p.peek(0)
	switch {
	case p.accept("and"), p.accept("or"):
		s.Terms, s.Either = append(s.Terms, p.term()), t.is("or")
	case s.Terms[0].Absent:
	case p.accept("+"):
		s.Max = math.MaxInt
	case p.accept("*"):
		s.Min, s.Max = 0, math.MaxInt
	case p.accept("?"):
		s.Min = 0
	case p.accept("<"):
		if s.Min, s.Max = p.bounds(); s.Max < max(s.Min, 1) {
			p.fail(t.Position, "the upper count must be at least 1, and no less than the lower; write it like <2:5>")
		}
	}
	if t := p.peek(0); t.isAny("and", "or", "<", "+", "*", "?") {
		p.fail(t.Position, "a step is one event with a count, or two that AND or OR joins; split this into several steps")
	}
	for i, term := range s.Terms {
		if term.Absent && term.For == 0 && (len(s.Terms) == 1 || s.Either || s.Terms[1-i].Absent) {
			p.fail(term.Stream.Position, "nothing ends this wait for an absence; add FOR and a duration, or AND and an event")
		}
	}
	return s
}

// bounds reads the rest of <2>, <2:5>, <2:> or <:5>.
func (p *patternParser) bounds() (least, most int) {
	if !p.peek(0).is(":") {
		least = p.count()
	}
	switch {
	case !p.accept(":"):
		most = least
	case p.peek(0).is(">"):
		most = math.MaxInt
	default:
		most = p.count()
	}
	p.expect(">")
	return least, most
}

func (p *patternParser) term() Term {
	t := Term{Input: &Input{}, Absent: p.atKeyword("not") && p.accept("not")}
	if p.peek(1).is("=") {
		name := p.name("a name for the event")
		if t.Absent {
			p.fail(name.Position, "an event that is absent has no name; drop %s=", name.Text)
		}
		t.Alias = name.Text
		p.expect("=")
	}
	t.Stream = p.streamName()
	for p.peek(0).is("[") || p.peek(0).is("#") && p.peek(1).is("[") {
		t.Steps = append(t.Steps, p.step())
	}
	if next := p.peek(0); next.isAny("#", "window") {
		p.fail(next.Position, "a step of a pattern takes only filters; do this in an earlier query")
	}
	if t.Absent && p.accept("for") {
		t.For = p.period()
	}
	p.query.From = append(p.query.From, t.Input)
	return t
}
