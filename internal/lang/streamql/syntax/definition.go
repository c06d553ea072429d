package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/base/phrase"
	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
)

// annotations holds the annotations that belong to the statement after them.
type annotations struct {
	info, onError *Option
	purge         *purge
}

var annotationNames = []string{"@App:name", "@App:description", "@App:qlVersion", "@info", "@OnError", "@purge"}

func (p *parser) annotations() (notes annotations) {
	for p.peek(0).is("@") {
		at := p.next().Position
		name := "@" + p.name("the name of an annotation").Text
		if p.accept(":") {
			name += ":" + p.name("the name of an annotation").Text
		}
		switch strings.ToLower(name) {
		case "@app:name":
			t := p.annotationText()
			if p.script.Name.Text != "" || t.text == "" {
				p.fail(at, "%s must give one name, once", name)
			}
			p.script.Name = Name{t.Position, t.text}
		case "@app:description":
			p.annotationText()
		case "@app:qlversion":
			if t := p.annotationText(); t.text != "2" {
				p.fail(t.Position, "Sluice reads version '2' of the language only")
			}
		case "@info":
			notes.info = p.annotationOption(at, name, "name", notes.info)
		case "@onerror":
			notes.onError = p.annotationOption(at, name, "action", notes.onError)
		case "@purge":
			notes.purge = p.purge(at)
		default:
			p.fail(at, "Sluice does not support the annotation %s; %s", name,
				phrase.Hint(name, annotationNames, "it knows "+strings.Join(annotationNames, ", ")))
		}
	}
	return notes
}

func (p *parser) annotationText() token {
	p.expect("(")
	t := p.quoted("text")
	p.expect(")")
	return t
}

// annotationOption reads (key='value'), and gives it the annotation's position.
func (p *parser) annotationOption(at Position, name, key string, earlier *Option) *Option {
	if earlier != nil {
		p.fail(at, "%s is given twice; keep one", name)
	}
	options := p.options()
	for _, o := range options {
		if o.Key != key {
			p.fail(o.KeyPos, "%s takes only %s='…'", name, key)
		}
	}
	o := options[0]
	o.Key, o.Spelling, o.KeyPos = strings.ToLower(name), name, at
	return &o
}

func (p *parser) create(notes annotations) {
	t := p.peek(0)
	if notes.onError != nil && t.isAny("table", "store", "index", "unique", "function") {
		p.fail(notes.onError.KeyPos, "@OnError belongs to a stream; move it before the CREATE of a stream")
	}
	switch {
	case t.is("aggregation"):
		p.fail(t.Position, "Sluice does not support aggregations; use a tumbling window that inserts into a table")
	case p.accept("index"), p.accept("unique", "index"):
		p.index(t.is("unique"))
	case p.accept("function"):
		p.function()
	default:
		p.definition(notes)
	}
}

func (p *parser) index(unique bool) {
	x := &Index{Unique: unique}
	p.name("the name of the index")
	p.expect("ON")
	p.acceptBeforeName("table")
	x.Table = p.name("the name of a table")
	if p.accept("with") {
		p.options() // They choose how an index is built, which Sluice decides for itself.
	}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		x.Columns = append(x.Columns, p.name("the name of a column"))
	}
	p.closeList()
	p.script.Indexes = append(p.script.Indexes, x)
}

func (p *parser) function() {
	f := &Function{Name: p.name("the name of the function")}
	p.expect("[")
	if language := p.peek(0); !p.accept("javascript") && !p.accept("js") {
		p.fail(language.Position, "Sluice runs functions in JavaScript only; write [javascript]")
	}
	p.expect("]")
	p.expect("RETURN")
	f.Result = p.typeName("the type of the result")
	if p.peek(0).kind != codeToken {
		p.expected("the function's body in { }")
	}
	body := p.next()
	f.Body, f.BodyPos = body.text, body.Position
	p.script.Functions = append(p.script.Functions, f)
}

func (p *parser) definition(notes annotations) {
	d := &Definition{Kind: Plain}
	needsType := false
	switch {
	case p.accept("stream"):
	case p.accept("source"):
		d.Kind, needsType = Source, true
	case p.accept("sink"):
		d.Kind, needsType = Sink, !p.acceptBeforeName("stream")
	case p.accept("table"), p.accept("store"):
		d.Kind = Table
	case p.accept("window"):
		d.Kind = Window
	case p.accept("trigger"):
		d.Kind = Trigger
	default:
		p.expected("STREAM, SOURCE, SINK, TABLE, INDEX, WINDOW, TRIGGER or FUNCTION")
	}
	p.acceptBeforeName("global", "local")
	d.Name = p.name("the name of the " + string(d.Kind))
	if notes.onError != nil {
		d.Options = append(d.Options, *notes.onError)
	}
	hasOptions := p.with(d)
	switch {
	case d.Kind == Trigger:
		d.Columns = value.Columns{{Name: "triggered_time", Type: value.Long}}
	case d.Kind == Window:
		d.Columns = p.columns()
		p.namedWindow(d)
	case d.Kind == Source || !p.peek(0).is("as"):
		d.Columns = p.columns()
	}
	if !hasOptions {
		p.with(d)
	}
	if needsType && !slices.ContainsFunc(d.Options, func(o Option) bool { return o.Key == "type" }) {
		p.fail(d.Name.Position, "the %s %s has no type; add one, as in WITH (type='http')", d.Kind, d.Name.Text)
	}
	p.script.Definitions = append(p.script.Definitions, d)
	if at := p.peek(0).Position; d.Kind != Source && p.accept("as") {
		mark := p.mark()
		p.meaning = append(p.meaning, "insert", "into", d.Name.Text)
		p.query(&Query{Position: at, Into: d.Name, Events: CurrentEvents}, mark, notes)
	} else if notes.info != nil {
		p.fail(notes.info.KeyPos, "@info names a query; move it before an INSERT")
	}
}

func (p *parser) namedWindow(d *Definition) {
	if !p.peek(1).is("(") {
		p.accept("window")
	}
	if !p.peek(0).isName() {
		p.expected("a window, as in SLIDING_TIME(10 min)")
	}
	mark := p.mark()
	d.Window, d.Events = p.call(), AllEvents
	if p.accept("output") {
		d.Events = p.requireEvents()
	}
	d.Meaning = p.meaningSince(mark)
}

// acceptBeforeName takes one of the keywords, unless that is itself the name
// that is being defined.
func (p *parser) acceptBeforeName(keywords ...string) bool {
	name, after := p.peek(1), p.peek(2)
	if !p.peek(0).isAny(keywords...) || !name.isName() ||
		name.is("with") && after.is("(") || name.is("as") && after.isAny("select", "from") {
		return false
	}
	p.next()
	return true
}

func (p *parser) with(d *Definition) bool {
	if !p.accept("with") {
		return false
	}
	d.Options = append(d.Options, p.options()...)
	return true
}

// options reads a list of one or more.
func (p *parser) options() (options []Option) {
	seen := map[string]bool{}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		o := Option{KeyPos: p.peek(0).Position}
		key, rest := cutKey(p.tokens)
		if key == "" {
			p.expected("key='value'")
			rest = p.tokens
		}
		p.tokens = rest
		o.Key, o.Spelling = strings.ToLower(key), key
		if seen[o.Key] {
			p.fail(o.KeyPos, "the option %s is given twice; keep one", key)
		}
		seen[o.Key] = true
		if o.ValuePos = p.peek(0).Position; o.Key == "interval" && p.peek(0).kind == numberToken {
			o.Value = fmt.Sprint(p.period(), " millisec")
		} else {
			o.Value = p.quoted("the value of " + key).text
		}
		options = append(options, o)
	}
	p.closeList()
	return options
}

func (p *parser) columns() (columns value.Columns) {
	if !p.accept("(") {
		p.expected("a list of columns, as in (id string)")
	}
	for more := true; more; more = p.accept(",") {
		name := p.name("the name of a column")
		if columns.Index(name.Text) >= 0 {
			p.fail(name.Position, "the column %s is declared twice; rename one", name.Text)
		}
		columns = append(columns, value.Column{Name: name.Text, Type: p.typeName("the type of " + name.Text)})
	}
	p.closeList()
	return columns
}

func (p *parser) typeName(what string) value.Type {
	name := p.name(what)
	t, ok := value.ParseType(name.Text)
	if !ok {
		p.fail(name.Position, "%s is not a type; write %s", name.Text, value.ColumnTypes)
	}
	return t
}
