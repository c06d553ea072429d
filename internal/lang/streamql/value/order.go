package value

import "cmp"

// A SortKey is one column of an order.
type SortKey struct {
	Column     int
	Descending bool
}

// An Order sorts events by one column after another. Nulls go last in both directions.
type Order []SortKey

// Compare returns a negative number if a sorts before b, and a positive one if after.
func (o Order) Compare(a, b Event) int {
	for _, key := range o {
		if order := key.compare(a[key.Column], b[key.Column]); order != 0 {
			return order
		}
	}
	return 0
}

func (k SortKey) compare(a, b Value) int {
	if a.IsNull() || b.IsNull() {
		return cmp.Compare(b.Type(), a.Type())
	}
	if k.Descending {
		a, b = b, a
	}
	switch t := a.Type(); {
	case t.IsInteger():
		return cmp.Compare(a.Int64(), b.Int64())
	case t.IsNumber():
		return cmp.Compare(a.Float64(), b.Float64())
	}
	return cmp.Compare(a.String(), b.String())
}
