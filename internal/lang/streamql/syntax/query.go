package syntax

import "cmp"

// statementWithTarget reads a query that begins with INSERT, UPDATE or DELETE.
func (p *parser) statementWithTarget(notes annotations) {
	if notes.onError != nil {
		p.fail(notes.onError.KeyPos, "@OnError belongs to a stream; move it before the CREATE of the stream that this query reads")
	}
	q, mark := &Query{Position: p.peek(0).Position, Events: CurrentEvents}, p.mark()
	switch {
	case p.accept("update", "or", "insert"):
		q.Action = UpdateOrInsert
		p.expect("INTO")
	case p.accept("update"):
		q.Action = Update
	case p.accept("delete"):
		q.Action = Delete
	default:
		p.expect("INSERT")
		q.Events = cmp.Or(p.events(), CurrentEvents)
		p.expect("INTO")
	}
	if t := p.peek(0); t.is(FaultPrefix) {
		p.fail(t.Position, "only failures enter a fault stream; insert into another stream")
	}
	if q.Into = p.streamName(); q.Action != Insert {
		p.tableChange(q)
	}
	p.query(q, mark, notes)
}

// events reads a choice such as expired events, and returns zero if there is none.
func (p *parser) events() (events Events) {
	switch {
	case p.accept("current"):
		events = CurrentEvents
	case p.accept("expired"):
		events = ExpiredEvents
	case p.accept("all"):
		events = AllEvents
	default:
		return 0
	}
	p.accept("events")
	return events
}

func (p *parser) requireEvents() Events {
	events := p.events()
	if events == 0 {
		p.expected("current events, expired events or all events")
	}
	return events
}

func (p *parser) tableChange(q *Query) {
	if p.accept("for") {
		q.Events = p.requireEvents()
	}
	if q.Action != Delete && p.accept("set") {
		for more := true; more; more = p.accept(",") {
			column := p.column()
			p.expect("=")
			q.Set = append(q.Set, Assignment{column, p.expression()})
		}
	}
	if !p.accept("on") {
		p.expected("ON and a condition that picks the rows")
	}
	q.Where = p.expression()
}

// query reads what follows the target.
func (p *parser) query(q *Query, mark int, notes annotations) {
	q.Limit, q.Partition = -1, p.partition
	if notes.info != nil {
		q.Name = Name{notes.info.ValuePos, notes.info.Value}
	}
	next := "SELECT or FROM"
	if p.accept("select") {
		q.Select, next = p.selections(), "a comma or FROM"
	}
	if !p.accept("from") {
		p.expected(next)
	}
	p.from(q)
	p.clauses(q)
	q.Meaning = p.meaningSince(mark)
	p.script.Queries = append(p.script.Queries, q)
}

func (p *parser) selections() (list []Selection) {
	if p.accept("*") {
		if t := p.peek(0); t.is(",") {
			p.fail(t.Position, "* stands alone; list the columns to add others")
		}
		return nil
	}
	for more := true; more; more = p.accept(",") {
		start := p.peek(0).Position
		s := Selection{Expr: p.expression()}
		column, bare := s.Expr.(*Column)
		switch {
		case p.accept("as"):
			s.Name = p.name("a name for the column")
		case bare && column.Name != "":
			s.Name = Name{column.Position, column.Name}
		case p.peek(0).isAny(",", "from"):
			p.fail(start, "a computed column needs a name; add AS and a name after it")
		default:
			p.expected("AS")
		}
		list = append(list, s)
	}
	return list
}

func (p *parser) streamName() Name {
	at, prefix := p.peek(0), ""
	if p.accept(FaultPrefix) || p.accept(InnerPrefix) {
		prefix = at.text
	}
	if prefix == InnerPrefix && p.partition == nil {
		p.fail(at.Position, "a stream that begins with # exists only within a partition; drop the #")
	}
	return Name{at.Position, prefix + p.name("the name of a stream").Text}
}

func (p *parser) from(q *Query) {
	if p.patternFollows() {
		p.pattern(q)
		return
	}
	q.From = []*Input{p.input()}
	join := &Join{}
	switch t := p.peek(0); {
	case p.accept("left"), p.accept("right"), p.accept("full"), t.is("outer"):
		join.Outer = [2]bool{!t.is("right"), !t.is("left")}
		p.accept("outer")
	case p.accept("inner"), t.is("join"):
	case q.From[0].Unidirectional:
		p.expected("JOIN")
	default:
		return
	}
	p.expect("JOIN")
	q.From, q.Join = append(q.From, p.input()), join
	if q.From[0].Unidirectional && q.From[1].Unidirectional {
		p.fail(q.From[1].Stream.Position, "only one side of a join can be UNIDIRECTIONAL; drop one")
	}
	if p.accept("on") {
		join.On = p.expression()
	}
	if t := p.peek(0); t.isAny("join", "inner", "left", "right", "full") {
		p.fail(t.Position, "a query joins only two inputs; insert their pairs into a stream, and join that in another query")
	}
}

func (p *parser) input() *Input {
	in := &Input{Stream: p.streamName()}
	for {
		switch t := p.peek(0); {
		case p.accept("window"), p.accept("#", "window", "."):
			if in.Window != nil {
				p.fail(t.Position, "an input has only one window; insert into a stream, and give that the second")
			}
			in.Window = p.call()
		case t.isAny("[", "#") && in.Window != nil:
			in.After = append(in.After, p.step())
		case t.isAny("[", "#"):
			in.Steps = append(in.Steps, p.step())
		case in.Alias == "" && p.accept("as"):
			in.Alias = p.name("a name for the stream").Text
		case p.accept("unidirectional"):
			in.Unidirectional = true
		default:
			return in
		}
	}
}

func (p *parser) step() Step {
	p.accept("#")
	if p.accept("[") {
		filter := p.expression()
		p.expect("]")
		return Step{Filter: filter}
	}
	return Step{Function: p.call()}
}

func (p *parser) having(q *Query) {
	for p.accept("where") || p.accept("having") {
		q.Having = append(q.Having, p.expression())
	}
}

func (p *parser) clauses(q *Query) {
	p.having(q)
	if p.accept("group") {
		p.expect("BY")
		for more := true; more; more = p.accept(",") {
			q.GroupBy = append(q.GroupBy, p.expression())
		}
	}
	p.having(q)
	if p.accept("order") {
		p.expect("BY")
		for more := true; more; more = p.accept(",") {
			o := Ordering{Column: p.column()}
			o.Descending = !p.accept("asc") && p.accept("desc")
			q.OrderBy = append(q.OrderBy, o)
		}
	}
	if p.accept("limit") {
		q.Limit = p.count()
	}
	if p.accept("offset") {
		q.Offset = p.count()
	}
	if p.accept("output") {
		q.Rate = p.rate()
	}
}

func (p *parser) rate() *Rate {
	r := &Rate{Pick: All}
	for _, pick := range []Pick{All, First, Last, Snapshot} {
		if p.accept(string(pick)) {
			r.Pick = pick
			break
		}
	}
	p.expect("EVERY")
	at := p.peek(0).Position
	if r.Pick == Snapshot || !p.peek(1).isAny("events", "event") {
		r.Period = p.period()
		return r
	}
	if r.Count = int64(p.count()); r.Count == 0 {
		p.fail(at, "the number of events must be at least 1")
	}
	_ = p.accept("events") || p.accept("event")
	return r
}
