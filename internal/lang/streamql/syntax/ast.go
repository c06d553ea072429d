// Package syntax reads a stream script into a tree, and words the errors that
// point into it. It refuses, by name, every construct of the dialect that
// Sluice lacks, so the tree has no nodes for them.
package syntax

import (
	"slices"

	"github.com/sluice-engine/sluice/internal/lang/streamql/value"
)

// A Position is a place in a script. Lines and columns count from 1, and
// columns count characters.
type Position struct{ Line, Column int }

// Pos returns p, so that a node that embeds a Position has the method.
func (p Position) Pos() Position { return p }

// A Script is a parsed file. A definition with AS SELECT gives a query too.
type Script struct {
	Name        Name // from @App:name
	Definitions []*Definition
	Queries     []*Query // with those in partitions
	Partitions  []*Partition
	Indexes     []*Index
	Functions   []*Function
}

// A Name is a name as it was written, without backquotes.
type Name struct {
	Position
	Text string
}

// A Kind says what a definition declares.
type Kind string

// The kinds of definition. The first three are streams.
const (
	Plain   Kind = "stream"
	Source  Kind = "source"
	Sink    Kind = "sink"
	Trigger Kind = "trigger"
	Table   Kind = "table"
	Window  Kind = "window"
)

// A Definition is a CREATE statement.
type Definition struct {
	Kind    Kind
	Name    Name
	Columns value.Columns // nil if they come from AS SELECT
	Options []Option      // the action of @OnError comes first, under [OnErrorKey]

	// These are for a named window.
	Window  *Call
	Events  Events
	Meaning string // as in [Query], of the window's call and its events
}

// An Index is a CREATE INDEX statement.
type Index struct {
	Table   Name
	Columns []Name
	Unique  bool
}

// A Function is a CREATE FUNCTION statement.
type Function struct {
	Name    Name
	Result  value.Type
	Body    string   // JavaScript, without the braces
	BodyPos Position // of the opening brace
}

// A Partition runs its queries apart for each key.
type Partition struct {
	Position
	Keys []PartitionKey
	// A key that has had no event for longer than Idle is forgotten at the next
	// check. Both are in milliseconds, and zero without @purge.
	Idle, CheckEvery int64
}

// A PartitionKey says how a stream's events get their key: by Value, or else by Ranges.
type PartitionKey struct {
	Stream  Name
	Value   Expr
	Ranges  []Range
	Meaning string // as in [Query]
}

// A Range gives its label as the key of the events that meet its condition.
type Range struct {
	Condition Expr
	Label     string
}

// OnErrorKey is the key of the option that @OnError(action=…) stands for.
const OnErrorKey = "@onerror"

// An Option is one key and value of a WITH list.
type Option struct {
	Key      string // in lower case
	Spelling string // the key as it was written
	Value    string

	KeyPos, ValuePos Position
}

// Events says which rows of a window are wanted.
type Events uint8

// The choices of rows.
const (
	CurrentEvents Events = 1 << iota
	ExpiredEvents
	AllEvents = CurrentEvents | ExpiredEvents
)

// An Action is what a query does to its target.
type Action uint8

// The actions. All but the first need a table.
const (
	Insert Action = iota
	Update
	UpdateOrInsert
	Delete
)

// A Query reads streams, and inserts into a stream or changes a table.
type Query struct {
	Position
	Name      Name       // from @info, or empty
	Partition *Partition // nil outside a partition
	// Meaning is the query's text without what cannot change its results: its name, comments,
	// spacing, the case of its keywords and the units of its durations. Stored state depends on it.
	Meaning string

	Action Action
	Events Events
	Into   Name
	Set    []Assignment
	Where  Expr // the ON that picks a table's rows

	Select  []Selection // nil for *
	From    []*Input    // one, or the two sides of a join, or the terms of a pattern
	Join    *Join
	Pattern *Pattern
	GroupBy []Expr
	Having  []Expr // WHERE and HAVING, which mean the same
	OrderBy []Ordering
	Limit   int // negative if there is none
	Offset  int
	Rate    *Rate
}

// An Assignment is one item of SET.
type Assignment struct {
	Column *Column
	Value  Expr
}

// An Input is a stream, table or named window as a query reads it.
type Input struct {
	Stream         Name // may begin with [FaultPrefix] or [InnerPrefix]
	Alias          string
	Steps          []Step
	Window         *Call
	After          []Step // the steps that follow the window
	Unidirectional bool
}

// A Join pairs the rows of two inputs.
type Join struct {
	Outer [2]bool // whether a row of that side is passed on even if nothing matches it
	On    Expr    // may be nil
}

// A Pattern is a chain of stages, without its brackets.
type Pattern struct {
	Position
	Stages   []Stage
	Loops    []Loop // inner ones first
	Sequence bool   // set if commas join the stages
	Within   int64  // in milliseconds, or negative for no limit
}

// A Stage is one term, or two that AND or OR joins.
type Stage struct {
	Terms    []Term
	Either   bool // set for OR
	Min, Max int  // how many events it takes; Max is [math.MaxInt] for any number
}

// A Term waits for an event, or for its absence.
type Term struct {
	*Input // its Alias is the name before =
	Absent bool
	For    int64 // in milliseconds, or zero
}

// A Loop is an EVERY, with the first and the last stage that it covers.
type Loop struct {
	Position
	First, Last int
}

// A Pick says which rows an output limit passes on.
type Pick string

// The picks.
const (
	All      Pick = "all"
	First    Pick = "first"
	Last     Pick = "last"
	Snapshot Pick = "snapshot"
)

// A Rate is an output limit. One of its numbers is set.
type Rate struct {
	Pick   Pick
	Count  int64
	Period int64 // in milliseconds
}

// InnerPrefix begins the name of a stream that is private to a partition.
const InnerPrefix = "#"

// FaultPrefix turns the name of a stream into that of its fault stream.
const FaultPrefix = "!"

// A Selection is one output column of a query.
type Selection struct {
	Expr Expr
	Name Name
}

// A Step follows the stream after FROM. One of its fields is set.
type Step struct {
	Filter   Expr  // [filter]
	Function *Call // #function(…)
}

// An Ordering is one key of ORDER BY.
type Ordering struct {
	Column     *Column
	Descending bool
}

// An Expr is a [*Literal], [*Column], [*Call], [*Not], [*IsNull], [*In] or [*Binary].
type Expr interface{ Pos() Position }

// A Literal is a constant.
type Literal struct {
	Position
	Value value.Value
}

// A Column refers to a column, as name, Stream.name or event[index].name. The
// Name is empty in event[index] alone.
type Column struct {
	Position
	Stream string
	Name   string
	Index  *int // counts from 0, or back from -1 for last
}

// An In tests whether any row of a table meets a condition. Its position is that of IN.
type In struct {
	Position
	Condition Expr
	Table     Name
}

// A Call applies a function, whose name includes any namespace.
type Call struct {
	Name
	Args []Expr
}

// A Not negates a condition.
type Not struct {
	Position
	Operand Expr
}

// An IsNull tests for null. Its position is that of IS.
type IsNull struct {
	Position
	Operand Expr
}

// A Binary has the position of its operator, which is in lower case.
type Binary struct {
	Position
	Operator    string
	Left, Right Expr
}

// Contains reports whether test holds for e, which may be nil, or for any expression within it.
func Contains(e Expr, test func(Expr) bool) bool {
	var parts []Expr
	switch e := e.(type) {
	case nil:
		return false
	case *Call:
		parts = e.Args
	case *Not:
		parts = []Expr{e.Operand}
	case *IsNull:
		parts = []Expr{e.Operand}
	case *In:
		parts = []Expr{e.Condition}
	case *Binary:
		parts = []Expr{e.Left, e.Right}
	}
	return test(e) || slices.ContainsFunc(parts, func(part Expr) bool { return Contains(part, test) })
}

// Equalities returns each a == b that must hold for a condition to hold, both as {a, b} and as {b, a}.
func Equalities(condition Expr) [][2]Expr {
	switch b, ok := condition.(*Binary); {
	case ok && b.Operator == "and":
		return append(Equalities(b.Left), Equalities(b.Right)...)
	case ok && b.Operator == "==":
		return [][2]Expr{{b.Left, b.Right}, {b.Right, b.Left}}
	}
	return nil
}
