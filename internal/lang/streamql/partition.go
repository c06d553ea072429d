package streamql

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-engine/sluice/internal/lang/streamql/expr"
	"github.com/sluice-engine/sluice/internal/lang/streamql/state"
	"github.com/sluice-engine/sluice/internal/lang/streamql/syntax"
	"github.com/sluice-engine/sluice/internal/message"
)

// A partition runs its queries apart for each key.
type partition struct {
	tree    *syntax.Partition
	number  int
	queries []*query
	inner   map[string]*Stream
	gates   []*gate
}

// A gate is where the events of one stream enter a partition. With neither a value nor ranges, they go to every key.
type gate struct {
	*partition
	stream  *Stream
	meaning string
	value   *expr.Expr
	ranges  []expr.Expr
	labels  []string
	readers []*reader
}

var (
	errNullKey = message.Problemf("the key is null; filter such events out beforehand, or give the key a default")
	errNoRange = message.Problemf("the event is in none of the ranges; filter such events out beforehand, or add a range")
)

func (p *partition) name() string { return fmt.Sprint("partition-", p.number+1) }

func (p *partition) gateOf(s *Stream) *gate {
	if i := slices.IndexFunc(p.gates, func(g *gate) bool { return g.stream == s }); i >= 0 {
		return p.gates[i]
	}
	return nil
}

func (g *gate) broadcasts() bool { return g.value == nil && g.ranges == nil }

// listsKeys reports whether the partition must know its keys even where no query holds anything for them.
func (p *partition) listsKeys() bool {
	return p.tree.Idle > 0 || slices.ContainsFunc(p.gates, (*gate).broadcasts) || slices.ContainsFunc(p.queries, (*query).timed)
}

// meaning returns how the keys are made that reach a query, or that reach any if that is nil.
func (p *partition) meaning(q *query) (list []string) {
	all := q == nil || slices.ContainsFunc(q.inputs, func(in *input) bool {
		g := p.gateOf(in.stream)
		return in.stream.table == nil && (g == nil || g.broadcasts())
	})
	for _, g := range p.gates {
		if !g.broadcasts() && (all || slices.ContainsFunc(q.inputs, func(in *input) bool { return in.stream == g.stream })) {
			list = append(list, g.meaning)
		}
	}
	slices.Sort(list)
	return list
}

func (c *compiler) compileKeys(p *partition) error {
	for _, key := range p.tree.Keys {
		s := c.byName[key.Stream.Text]
		if s == nil {
			return c.Errorf(key.Stream.Position, "%s", c.noStream(key.Stream.Text))
		}
		if p.gateOf(s) != nil {
			return c.Errorf(key.Stream.Position, "%s has a key already; join two columns into one with str:concat", s.Name)
		}
		g, scope := &gate{partition: p, stream: s, meaning: key.Meaning}, c.scopeOf(expr.Source{Names: []string{s.Name}, Columns: s.Columns})
		if key.Value != nil {
			compiled, err := scope.Compile(key.Value)
			if err != nil {
				return err
			}
			g.value = &compiled
		}
		for _, r := range key.Ranges {
			condition, err := scope.Condition(r.Condition)
			if err != nil {
				return err
			}
			g.ranges, g.labels = append(g.ranges, condition), append(g.labels, r.Label)
		}
		p.gates = append(p.gates, g)
	}
	return nil
}

// subscribeWithin adds a reader for an input of a query in a partition.
func (c *compiler) subscribeWithin(q *query, r *reader, input int) {
	s, p := r.stream, q.partition
	readers := &s.readers
	if !s.isInner() {
		g := p.gateOf(s)
		if g == nil {
			g = &gate{partition: p, stream: s}
			p.gates = append(p.gates, g)
		}
		if readers = &g.readers; g.readers == nil {
			s.subscribe(&reader{Query: Query{p.name(), p.tree.Line}, stream: s, alone: true, take: func(m *Machine, _ string, batch []state.Row) []refusal {
				return g.take(m, g.readers, batch)
			}})
		}
		if g.value != nil {
			*readers = append(*readers, r)
			s.onRetry(r.Name, func(m *Machine, row []state.Row) error {
				if refused := g.take(m, r.onwards(g.readers), row); refused != nil {
					return refused[0].err
				}
				return nil
			})
			return
		}
	}
	*readers, r.Name = append(*readers, r), q.Name
	r.keyed = c.hide(q, fmt.Sprint("event ", input+1), s.Columns, func(m *Machine, key string, row []state.Row) error {
		m.offer(r.onwards(*readers), key, row)
		return nil
	})
}

// take gives each run of rows with equal keys to some of the gate's readers.
func (g *gate) take(m *Machine, readers []*reader, batch []state.Row) (refused []refusal) {
	if g.broadcasts() {
		for _, key := range m.keyLists[g.number].all() {
			m.frame.Allowance--
			m.offer(readers, key, batch)
		}
		return nil
	}
	// The run under way is of rows that lie next to each other, since a row without its key ends it.
	runKey, from, to := "", 0, 0
	flush := func() {
		if from < to {
			m.noteKey(g.partition, runKey)
			m.offer(readers, runKey, batch[from:to])
		}
	}
	for i := range batch {
		if batch[i].Kind == state.Reset {
			continue // The rows that it follows have left the aggregates of their keys.
		}
		var few [4]string
		keys, err := g.keys(few[:0], &m.frame, &batch[i])
		if err != nil && batch[i].Kind == state.Current {
			refused = append(refused, refusal{index: i, err: fmt.Errorf("the partition on line %d: %w", g.tree.Line, err)})
		}
		for _, key := range keys {
			if key != runKey || to != i {
				flush()
				runKey, from = key, i
			}
			to = i + 1
		}
	}
	flush()
	return refused
}

// keys appends the keys of a row. With an error, it appends none.
func (g *gate) keys(dst []string, f *expr.Frame, row *state.Row) ([]string, error) {
	f.In, f.Time = row.Values, row.Time
	if g.value != nil {
		v, err := g.value.Eval(f)
		if err != nil || v.IsNull() {
			return nil, cmp.Or[error](err, errNullKey)
		}
		return append(dst, v.String()), nil
	}
	for i := range g.ranges {
		if inRange, err := f.Meets(g.ranges[i : i+1]); err != nil {
			return nil, err
		} else if inRange {
			dst = append(dst, g.labels[i])
		}
	}
	if len(dst) == 0 {
		return nil, errNoRange
	}
	return dst, nil
}

// A keyList holds the live keys of a partition. If that purges, they are in the order of their last events.
type keyList struct {
	*partition
	m     *Machine
	home  state.Shelf
	keys  state.Rows // A row's Time is that of the key's last event.
	timer state.Timer
}

// keyMark begins the Key of each row, since a partition's key may be empty and a row's may not.
const keyMark = "="

func (m *Machine) newKeyList(p *partition, part *state.Part) *keyList {
	l := &keyList{partition: p, m: m, home: state.Shelf{Part: part}}
	l.keys.Init(&l.home, nil)
	l.timer.Fire = l.purge
	m.keyLists[p.number] = l
	return l
}

// noteKey records that a key of a partition has an event.
func (m *Machine) noteKey(p *partition, key string) {
	if l := m.keyLists[p.number]; l != nil {
		l.note(key)
	}
}

func (l *keyList) note(key string) {
	now, h := l.home.Now(), l.keys.Keyed(keyMark+key)
	switch {
	case h == nil:
		l.keys.Add(state.Row{Time: now}, now, keyMark+key)
		for _, q := range l.queries {
			l.m.queries[q.number].start(key, now)
		}
	case l.tree.Idle > 0 && h.Time != now:
		marked := h.Key
		l.keys.Remove(h)
		l.keys.Add(state.Row{Time: now}, now, marked)
	}
	l.awaitIdle()
}

func (l *keyList) all() []string {
	keys := make([]string, 0, l.keys.Len())
	for h := range l.keys.All() {
		keys = append(keys, h.Key[len(keyMark):])
	}
	return keys
}

// awaitIdle sets the timer for the first check at which a key has been idle for too long.
func (l *keyList) awaitIdle() {
	if h := l.keys.First(); h != nil && l.tree.Idle > 0 {
		l.home.Set(&l.timer, state.After(h.Time+l.tree.Idle, l.home.Part.Origin, l.tree.CheckEvery), h.ID)
	}
}

// purge forgets the key that has been idle longest.
func (l *keyList) purge() {
	h := l.keys.First()
	for _, q := range l.queries {
		x := l.m.queries[q.number].instance(h.Key[len(keyMark):])
		x.home.Clear()
		x.release()
	}
	l.keys.Remove(h)
	l.awaitIdle()
}

func (l *keyList) shelf(string) *state.Shelf { return &l.home }

// resume takes on the keys that the queries had before the partition needed a list.
func (l *keyList) resume() {
	for _, q := range l.queries {
		for _, x := range l.m.queries[q.number].all() {
			if l.keys.Keyed(keyMark+x.home.Key) == nil {
				l.note(x.home.Key)
			}
		}
	}
	l.awaitIdle()
}

func (l *keyList) clear() {
	l.home.Clear()
	l.home.Stop(&l.timer)
	for _, q := range l.queries {
		l.m.queries[q.number].clear()
	}
}
