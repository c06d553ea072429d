// Package value holds the data of stream scripts: types, values, columns and
// events, with their forms as text and as JSON.
//
// A Value never changes, so it may be shared freely. An error is a
// [message.Problem] that keeps values out of its Cause.
package value

import (
	"math"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/message"
)

// A Type is the type of a column, an expression or a value.
type Type uint8

// The types. Numbers stand in the order in which they widen. No value has the
// type Object: a column or expression of that type holds values of any other.
const (
	Null Type = iota
	Bool
	Int
	Long
	Float
	Double
	String
	List
	Map
	Object
)

var typeNames = [...]string{"null", "bool", "int", "long", "float", "double", "string", "list", "map", "object"}

// ColumnTypes names the types that a column may have.
const ColumnTypes = "string, int, long, float, double, bool or object"

// ParseType returns the type of a column by its name, in any case.
func ParseType(name string) (Type, bool) {
	for _, t := range [...]Type{String, Int, Long, Float, Double, Bool, Object} {
		if strings.EqualFold(name, t.String()) {
			return t, true
		}
	}
	return Null, false
}

func (t Type) String() string { return typeNames[t] }

// IsNumber reports whether t is int, long, float or double.
func (t Type) IsNumber() bool { return Int <= t && t <= Double }

// IsInteger reports whether t is int or long.
func (t Type) IsInteger() bool { return t == Int || t == Long }

// The limits on one value.
const (
	MaxSize  = 64 << 20 // by [Value.Size]
	MaxDepth = 100      // the depth of lists and maps within each other

	// overhead is what a value counts for besides its text.
	overhead = 32
)

// The errors for a value that would pass a limit.
var (
	ErrTooLarge = message.Problemf("the value would be larger than %d MiB", MaxSize>>20)
	ErrTooDeep  = message.Problemf("the value would be nested more than %d levels deep", MaxDepth)
)

// A Value is one datum of any type. The zero Value is null.
//
// It takes four words, which is the most that the compiler keeps in registers. That is why its type is in its form.
type Value struct {
	bits  uint64 // the bits of a bool, an int64 or a float64
	text  string // a string's text, or the digits of a number that stood in a JSON object
	*form        // nil for null
}

// A form is a value's type and, for a list or a map, its content. It stores the content's size and
// depth, because values share their parts, and walking them could take exponential time.
type form struct {
	typ         Type
	keys        []string // the keys of a map
	items       []Value
	size, depth int
}

// scalars holds the one form of each type that is neither null nor a collection.
var scalars = [...]form{Bool: {typ: Bool}, Int: {typ: Int}, Long: {typ: Long}, Float: {typ: Float}, Double: {typ: Double}, String: {typ: String}}

// OfBool returns b as a Value.
func OfBool(b bool) Value {
	if b {
		return Value{form: &scalars[Bool], bits: 1}
	}
	return Value{form: &scalars[Bool]}
}

// OfInt returns n as an int.
func OfInt(n int32) Value { return Value{form: &scalars[Int], bits: uint64(n)} }

// OfLong returns n as a long.
func OfLong(n int64) Value { return Value{form: &scalars[Long], bits: uint64(n)} }

// OfFloat returns x as a float.
func OfFloat(x float32) Value {
	return Value{form: &scalars[Float], bits: math.Float64bits(float64(x))}
}

// OfDouble returns x as a double.
func OfDouble(x float64) Value { return Value{form: &scalars[Double], bits: math.Float64bits(x)} }

// OfString returns s, which must be valid UTF-8, as a Value.
func OfString(s string) Value { return Value{form: &scalars[String], text: s} }

// OfList returns a list. It keeps items, which the caller must not change.
func OfList(items []Value) (Value, error) { return collect(List, nil, items) }

// OfMap returns a map of each key to the item at the same index. A key that is
// repeated has its first place and its last item.
func OfMap(keys []string, items []Value) (Value, error) {
	places := make(map[string]int, len(keys))
	distinct, kept := make([]string, 0, len(keys)), make([]Value, 0, len(keys))
	for i, key := range keys {
		if place, seen := places[key]; seen {
			kept[place] = items[i]
			continue
		}
		places[key] = len(kept)
		distinct, kept = append(distinct, key), append(kept, items[i])
	}
	return collect(Map, distinct, kept)
}

func collect(t Type, keys []string, items []Value) (Value, error) {
	c := &form{typ: t, keys: keys, items: items, depth: 1}
	for _, key := range keys {
		c.size += len(key)
	}
	for _, item := range items {
		c.size += item.Size()
		if item.isCollection() {
			c.depth = max(c.depth, item.depth+1)
		}
	}
	switch {
	case c.size > MaxSize:
		return Value{}, ErrTooLarge
	case c.depth > MaxDepth:
		return Value{}, ErrTooDeep
	}
	return Value{form: c}, nil
}

// Type returns the type of v, which is never [Object].
func (v Value) Type() Type {
	if v.form == nil {
		return Null
	}
	return v.typ
}

func (v Value) isCollection() bool { return v.Type() == List || v.Type() == Map }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.form == nil }

// IsTrue reports whether v is the bool true.
func (v Value) IsTrue() bool { return v.form == &scalars[Bool] && v.bits != 0 }

// Int64 returns an int or a long.
func (v Value) Int64() int64 { return int64(v.bits) }

// Float64 returns any number as the nearest float64.
func (v Value) Float64() float64 {
	if v.Type().IsInteger() {
		return float64(v.Int64())
	}
	return math.Float64frombits(v.bits)
}

// Items returns the items of a list or a map. The caller must not change them.
func (v Value) Items() []Value {
	if !v.isCollection() {
		return nil
	}
	return slices.Clip(v.items)
}

// Keys returns the keys of a map, in the order of its items. The caller must
// not change them.
func (v Value) Keys() []string {
	if !v.isCollection() {
		return nil
	}
	return slices.Clip(v.keys)
}

// Get returns the item of a map under key, or null.
func (v Value) Get(key string) Value {
	if i := slices.Index(v.Keys(), key); i >= 0 {
		return v.items[i]
	}
	return Value{}
}

// Put returns a map like v that has item under key.
func (v Value) Put(key string, item Value) (Value, error) {
	return OfMap(append(v.Keys(), key), append(v.Items(), item))
}

// Size estimates the memory that v takes: the bytes of all the text in it, and
// 32 for each value.
func (v Value) Size() int {
	if v.form == nil {
		return overhead
	}
	return overhead + len(v.text) + v.size
}

// Equal reports whether v and w hold the same. Numbers are widened to compare
// them, the order of a map's keys does not count, and null equals null.
func (v Value) Equal(w Value) bool {
	switch {
	case v.Type().IsInteger() && w.Type().IsInteger():
		return v.bits == w.bits
	case v.Type().IsNumber() && w.Type().IsNumber():
		wider := max(v.Type(), w.Type())
		return v.Convert(wider).Float64() == w.Convert(wider).Float64()
	case v.Type() != w.Type():
		return false
	case v.Type() == List:
		return slices.EqualFunc(v.items, w.items, Value.Equal)
	case v.Type() == Map:
		// Adding v's members to w changes nothing if w has them all.
		both, err := OfMap(slices.Concat(w.keys, v.keys), slices.Concat(w.items, v.items))
		return err == nil && len(v.items) == len(w.items) && slices.EqualFunc(both.items, w.items, Value.Equal)
	}
	return v.bits == w.bits && v.text == w.text
}
