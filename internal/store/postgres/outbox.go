package postgres

import (
	"encoding/binary"
	"slices"

	"github.com/sluice-engine/sluice/internal/store/relational"
)

// A command is a statement that is ready to send.
type command struct {
	sql    string
	params [][]byte
	types  []uint32
}

// An outbox holds the statements that have been put off. A server takes far
// longer over a statement than over a row, so it gathers those that write one row
// into one for each form. That changes their order, but not their effect: inserts
// go first, and any other statement, or a row's second update, waits for them all.
type outbox struct {
	commands         []command
	inserts, updates []*gathering
	updated          map[rowName]bool
	bytes            int
}

type gathering struct {
	*statement
	rows [][]relational.Value
}

type rowName struct {
	table string
	id    int64
}

func (o *outbox) add(sql string, args []relational.Value) {
	s, bytes := translate(sql), size(args)
	o.bytes += bytes
	switch {
	case s.forRows == "" || bytes > bulkBytes:
		o.seal()
		o.push(s.sql, args)
	case s.updates == "":
		o.inserts = gather(o.inserts, s, args)
	default:
		row := rowName{s.updates, args[len(args)-1].Int}
		if o.updated[row] {
			o.seal()
		}
		if o.updated == nil {
			o.updated = map[rowName]bool{}
		}
		o.updated[row], o.updates = true, gather(o.updates, s, args)
	}
}

func gather(all []*gathering, s *statement, args []relational.Value) []*gathering {
	i := slices.IndexFunc(all, func(g *gathering) bool { return g.sql == s.sql })
	if i < 0 {
		i, all = len(all), append(all, &gathering{statement: s})
	}
	all[i].rows = append(all[i].rows, slices.Clone(args))
	return all
}

// seal makes commands of what has been gathered.
func (o *outbox) seal() {
	for _, g := range slices.Concat(o.inserts, o.updates) {
		if len(g.rows) == 1 {
			o.push(g.sql, g.rows[0])
			continue
		}
		c := command{sql: g.forRows}
		for column := range g.rows[0] {
			c.bind(encodeArray(len(g.rows), func(row int) *relational.Value { return &g.rows[row][column] }))
		}
		o.queue(c)
	}
	o.inserts, o.updates = nil, nil
	clear(o.updated)
}

func (o *outbox) push(sql string, args []relational.Value) {
	c := command{sql: sql}
	for i := range args {
		c.bind(encode(&args[i]))
	}
	o.queue(c)
}

func (o *outbox) queue(c command) {
	bytes := 0
	for _, p := range c.params {
		bytes += len(p)
	}
	if bytes > bulkBytes {
		c.sql = bulkMark + c.sql
	}
	o.commands = append(o.commands, c)
}

func (o *outbox) take() []command {
	o.seal()
	commands := o.commands
	o.commands, o.bytes = nil, 0
	return commands
}

func (c *command) bind(param []byte, typ uint32) {
	c.params, c.types = append(c.params, param), append(c.types, typ)
}

// size returns about how much memory args keep.
func size(args []relational.Value) (bytes int) {
	for i := range args {
		bytes += 64 + len(args[i].Text) + len(args[i].Blob)
	}
	return bytes
}

// The OIDs of types.
const (
	byteaType       = 17
	bigintType      = 20
	byteaArrayType  = 1001
	bigintArrayType = 1016
)

// encode returns a value in PostgreSQL's binary format, and its type.
func encode(v *relational.Value) ([]byte, uint32) {
	switch {
	case v.Kind == relational.List:
		var element relational.Value
		return encodeArray(len(v.List), func(i int) *relational.Value { element.Int = v.List[i]; return &element })
	case v.Kind == relational.Int:
		return binary.BigEndian.AppendUint64(nil, uint64(v.Int)), bigintType
	case len(v.Blob) > 0:
		return v.Blob, byteaType
	default:
		return append([]byte{}, v.Text...), byteaType // nil would be NULL
	}
}

// encodeArray is encode for n values of one kind. With none, that kind is Int.
func encodeArray(n int, element func(int) *relational.Value) ([]byte, uint32) {
	word := func(b []byte, n int) []byte { return binary.BigEndian.AppendUint32(b, uint32(n)) }
	elementType, arrayType := bigintType, uint32(bigintArrayType)
	if n > 0 && element(0).Kind != relational.Int {
		elementType, arrayType = byteaType, byteaArrayType
	}
	const dimensions, nulls, firstIndex = 1, 0, 1
	b := make([]byte, 0, 20+12*n)
	for _, field := range [...]int{dimensions, nulls, elementType, n, firstIndex} {
		b = word(b, field)
	}
	for i := range n {
		if v := element(i); v.Kind == relational.Int {
			b = binary.BigEndian.AppendUint64(word(b, 8), uint64(v.Int))
		} else {
			b = append(append(word(b, len(v.Text)+len(v.Blob)), v.Text...), v.Blob...)
		}
	}
	return b, arrayType
}
