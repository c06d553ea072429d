package java

import (
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/dop251/goja"
)

// A Function is a script's function in the place of a Java lambda.
type Function func(args ...Value) goja.Value

// FunctionOf returns a script's function for Java to call, or throws. Strings, numbers and booleans reach it as objects.
func (rt *Runtime) FunctionOf(v goja.Value) Function {
	f, ok := goja.AssertFunction(v)
	if !ok {
		panic(IllegalArgument("a function is needed here"))
	}
	return func(args ...Value) goja.Value { return must(f(goja.Undefined(), Collect(args, rt.Wrap)...)) }
}

var (
	valueType    = reflect.TypeFor[Value]()
	scriptType   = reflect.TypeFor[goja.Value]()
	stringType   = reflect.TypeFor[string]()
	nullableType = reflect.TypeFor[*string]()
	charType     = reflect.TypeFor[Char]()
	bytesType    = reflect.TypeFor[[]byte]()
	functionType = reflect.TypeFor[Function]()
	listType     = reflect.TypeFor[*List]()
	mapType      = reflect.TypeFor[*Map]()
	dateType     = reflect.TypeFor[*Date]()
)

// A cost says how badly an argument fits a parameter. The overload with the least in all is called.
type cost int

const (
	exact      cost = 0
	near       cost = 1
	general    cost = 3
	coerced    cost = 6
	lastResort cost = 20
	never      cost = 1000
)

func when(fits bool, c cost) cost {
	if fits {
		return c
	}
	return never
}

func isNumeric(t reflect.Type) bool {
	return reflect.Int <= t.Kind() && t.Kind() <= reflect.Float64 && t.PkgPath() == ""
}

func scriptClass(v Value) string {
	if o, ok := v.(*goja.Object); ok {
		return o.ClassName()
	}
	return ""
}

func isArray(v Value) bool {
	_, ok := v.(*Array)
	return ok || scriptClass(v) == "Array"
}

func costOf(v Value, t reflect.Type) cost {
	switch {
	case t == valueType || t == scriptType:
		return general
	case v == nil && t == nullableType:
		return near
	case v == nil:
		return when(!isNumeric(t) && t != charType && t.Kind() != reflect.Bool, lastResort)
	case reflect.TypeOf(v).AssignableTo(t):
		return exact
	case t == stringType || t == nullableType:
		if _, ok := v.(string); ok {
			return exact
		}
		return coerced
	case t == charType || isNumeric(t):
		return numberCost(v, t)
	case t.Kind() == reflect.Slice:
		array, ok := v.(*Array)
		if ok && (array.Component == "byte") != (t == bytesType) {
			return when(t != bytesType, general)
		}
		return when(isArray(v), near)
	case t == functionType:
		o, _ := v.(goja.Value)
		_, ok := goja.AssertFunction(o)
		return when(ok, exact)
	case t == listType:
		_, ok := v.(Iterable)
		return when(ok || isArray(v), near+1)
	case t == mapType:
		_, ok := v.(Mapping)
		return when(ok || scriptClass(v) == "Object", near)
	}
	return when(t == dateType && scriptClass(v) == "Date", near)
}

func numberCost(v Value, t reflect.Type) cost {
	_, isWhole := ToLong(v)
	_, isNumber := ToDouble(v)
	switch s, isString := v.(string); {
	case t == charType && isString && len(Units(s)) == 1:
		return near
	case t == charType:
		return when(isNumber, coerced-1)
	case isWhole && t.Kind() < reflect.Float32:
		return near
	case isNumber:
		return near + 1
	case isString:
		return coerced
	}
	_, isChar := v.(Char)
	return when(isChar || scriptClass(v) != "", lastResort)
}

// convert returns an argument as a parameter's type, which [costOf] has found to fit.
func (rt *Runtime) convert(v Value, t reflect.Type) reflect.Value {
	switch {
	case t == scriptType:
		return reflect.ValueOf(new(rt.Wrap(v))).Elem()
	case v == nil && (t == valueType || t == nullableType):
		return reflect.Zero(t)
	case v == nil:
		panic(Exception("java.lang.NullPointerException", "an argument is null"))
	case reflect.TypeOf(v).AssignableTo(t):
		return reflect.ValueOf(v)
	case t == stringType:
		return reflect.ValueOf(textOf(v))
	case t == nullableType:
		return reflect.ValueOf(new(textOf(v)))
	case t == charType || isNumeric(t):
		return toNumber(v, t)
	case t.Kind() == reflect.Slice:
		return rt.toSlice(v, t)
	case t == functionType:
		return reflect.ValueOf(rt.FunctionOf(v.(goja.Value)))
	case t == listType:
		items, _ := ElementsOf(v)
		return reflect.ValueOf(NewList(items...))
	case t == mapType:
		return reflect.ValueOf(toMap(v))
	case t == dateType:
		return reflect.ValueOf(NewDate(time.UnixMilli(v.(goja.Value).ToInteger())))
	}
	panic(Exception("java.lang.ClassCastException", "a %s cannot be used here", ClassOf(v)))
}

func textOf(v Value) string {
	if script, ok := v.(goja.Value); ok {
		return script.String()
	}
	return ToString(v)
}

func toNumber(v Value, t reflect.Type) reflect.Value {
	if n, ok := ToLong(v); ok {
		return reflect.ValueOf(n).Convert(t)
	}
	f, _ := ToDouble(v)
	switch v := v.(type) {
	case Char:
		f = float64(v)
	case goja.Value:
		f = v.ToFloat()
	case string:
		if units := Units(v); t == charType && len(units) == 1 {
			return reflect.ValueOf(Char(units[0]))
		}
		f = goja.StringFromUTF16(Units(v)).ToFloat()
	}
	if t.Kind() >= reflect.Float32 {
		return reflect.ValueOf(f).Convert(t)
	}
	limit := math.Ldexp(1, t.Bits()-1)
	switch {
	case t.Kind() == reflect.Int:
		limit = 1 << 31
	case t == charType:
		limit = 1 << 16
	case t.Kind() == reflect.Int64 && f == limit: // Long.MAX_VALUE, rounded up on its way through the script
		return reflect.ValueOf(int64(math.MaxInt64))
	}
	if math.IsNaN(f) || f < -limit || f >= limit {
		panic(IllegalArgument("Cannot convert %s to a whole number of this size", textOf(v)))
	}
	return reflect.ValueOf(int64(f)).Convert(t)
}

func (rt *Runtime) toSlice(v Value, t reflect.Type) reflect.Value {
	if array, ok := v.(*Array); ok && t == bytesType {
		return reflect.ValueOf(array.Bytes)
	}
	items, _ := ElementsOf(v)
	if t.Elem() == valueType {
		return reflect.ValueOf(items)
	}
	slice := reflect.MakeSlice(t, len(items), len(items))
	for i, item := range items {
		slice.Index(i).Set(rt.convert(item, t.Elem()))
	}
	return slice
}

// ElementsOf returns the elements of a Java collection, a Java array or a script's array.
func ElementsOf(v Value) ([]Value, bool) {
	if iterable, ok := v.(Iterable); ok {
		return iterable.Elements(), true
	}
	if scriptClass(v) != "Array" {
		return nil, false
	}
	array := v.(*goja.Object)
	items := make([]Value, array.Get("length").ToInteger())
	for i := range items {
		items[i] = Member(array, strconv.Itoa(i))
	}
	return items, true
}

func toMap(v Value) *Map {
	if m, ok := v.(Mapping); ok {
		return m.AsMap()
	}
	o, m := Cast[*goja.Object](v), NewMap(LinkedHashMap)
	for _, key := range o.Keys() {
		m.Put(key, Member(o, key))
	}
	return m
}

// OrEmpty returns a text that may be null as one that is not.
func OrEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

// OrNull returns null for an empty text.
func OrNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
