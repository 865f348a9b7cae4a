package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func collectionFunctions() []function {
	return []function{
		{"ITEM", "xx", "array[index]; map[key]", "An element, counted from 1, or a key's value. It is NULL if there is none.", bindItem},
		{"ARRAY", "x*", "ARRAY[a, b, …]", "An array.", bindArray},
		{"MAP", "xx*", "MAP[key, value, …]", "A map. Its entries are in the order of their keys.", bindMap},
		{"ROW", "x*", "ROW(a, b, …)", "A row. `r.name` reads a field of one.", bindRow},
		{"CARDINALITY", "x", "CARDINALITY(x)", "The number of elements or entries.", bindCardinality},
		{"ELEMENT", "a", "ELEMENT(array)", "The only element, or NULL if there is none.", reduces(onlyElement)},
		{"ARRAY_CONTAINS", "ax", "ARRAY_CONTAINS(array, x)", "Whether an element is `x`, which may be NULL.", withElement(Boolean, func(all []Value, x Value) Value { return BoolValue(slices.Contains(all, x)) })},
		{"ARRAY_POSITION", "ax", "ARRAY_POSITION(array, x)", "Where `x` first is, counted from 1, or 0.", withElement(Int, elementPosition)},
		{"ARRAY_APPEND", "ax", "ARRAY_APPEND(array, x)", "With `x` at the end.", withElement(Array, func(all []Value, x Value) Value { return CompositeValue(append(all, x)) })},
		{"ARRAY_PREPEND", "ax", "ARRAY_PREPEND(array, x)", "With `x` at the start.", withElement(Array, func(all []Value, x Value) Value { return CompositeValue(slices.Insert(all, 0, x)) })},
		{"ARRAY_REMOVE", "ax", "ARRAY_REMOVE(array, x)", "Without any `x`.", withElement(Array, removeElement)},
		{"ARRAY_DISTINCT", "a", "ARRAY_DISTINCT(array)", "Without repeats.", rearranges(func(all []Value, _ Type, _ []Value) []Value { return withoutRepeats(all) })},
		{"ARRAY_REVERSE", "a", "ARRAY_REVERSE(array)", "Backwards.", rearranges(reverseElements)},
		{"ARRAY_SORT", "a|bb", "ARRAY_SORT(array [, ascending [, nulls_first]])", "Sorted.", rearranges(sortElements)},
		{"ARRAY_SLICE", "ai|i", "ARRAY_SLICE(array, first [, last])", "Some elements, counted from 1, or from the end if negative.", rearranges(sliceElements)},
		{"ARRAY_CONCAT", "a*", "ARRAY_CONCAT(a, b, …)", "The arrays joined.", combines(func(a, b []Value) []Value { return append(a, b...) })},
		{"ARRAY_UNION", "aa", "ARRAY_UNION(a, b)", "The elements of either, without repeats.", combines(func(a, b []Value) []Value { return withoutRepeats(append(a, b...)) })},
		{"ARRAY_INTERSECT", "aa", "ARRAY_INTERSECT(a, b)", "The same, of both.", combines(func(a, b []Value) []Value { return keepIf(true, a, b) })},
		{"ARRAY_EXCEPT", "aa", "ARRAY_EXCEPT(a, b)", "The same, of `a` and not of `b`.", combines(func(a, b []Value) []Value { return keepIf(false, a, b) })},
		{"ARRAY_MIN", "a", "ARRAY_MIN(array)", "The least element that is not NULL.", reduces(extremeElement(slices.MinFunc[[]Value]))},
		{"ARRAY_MAX", "a", "ARRAY_MAX(array)", "The greatest.", reduces(extremeElement(slices.MaxFunc[[]Value]))},
		{"ARRAY_JOIN", "as|s", "ARRAY_JOIN(array, separator [, for_null])", "The elements as one string.", bindArrayJoin},
		{"SPLIT", "ss", "SPLIT(s, separator)", "An array of the pieces between separators.", bindSplit},
		{"MAP_KEYS", "m", "MAP_KEYS(map)", "An array of the keys.", mapSide(0)},
		{"MAP_VALUES", "m", "MAP_VALUES(map)", "An array of the values.", mapSide(1)},
		{"MAP_FROM_ARRAYS", "aa", "MAP_FROM_ARRAYS(keys, values)", "A map from two arrays of one length.", bindMapFromArrays},
		{"MAP_UNION", "m*", "MAP_UNION(a, b, …)", "The entries of all. Of two with one key, the later stays.", combines(func(a, b []Value) []Value { return mapValue(append(a, b...)).Parts(nil) })},
		{"STR_TO_MAP", "s|ss", "STR_TO_MAP(s [, between_pairs, within_pair])", "A map from text such as `'a=1,b=2'`. The separators are regular expressions.", bindTextToMap},
	}
}

func bindItem(c *call) (*Expr, error) {
	t, index := c.args[0].Type, c.args[1]
	switch {
	case t.Kind == Array && index.Type.IsInteger():
		if index.IsConstant() && index.Value.present && index.Value.number < 1 {
			return nil, errors.New("the elements of an array are counted from 1")
		}
		return c.gives(t.part(0), dyadic(func(array, i Value) (Value, error) { return array.Part(int(i.number - 1)), nil }))
	case t.Kind == Row && index.IsConstant() && index.Type.Kind == String:
		return FieldOf(c.args[0], index.Value.text)
	case t.Kind != Map:
		return nil, fmt.Errorf("%s cannot be indexed by %s: an ARRAY takes an integer, and a MAP its key", t, index.Type)
	}
	key, err := CommonType(t.part(0), index.Type)
	if err != nil {
		return nil, fmt.Errorf("the key of %s: %w", t, err)
	}
	c.args[0], c.args[1] = c.widened(c.args[0], MapOf(key, t.part(1))), c.widened(index, key)
	return c.gives(t.part(1), dyadic(func(entries, wanted Value) (Value, error) {
		for i, part := range entries.eachPart {
			if i%2 == 0 && part == wanted {
				return entries.Part(i + 1), nil
			}
		}
		return Value{}, nil
	}))
}

func bindArray(c *call) (*Expr, error) {
	element, err := c.unify(c.args)
	if err != nil {
		return nil, err
	}
	return c.gives(ArrayOf(element), building(nullable, AppendStored))
}

func bindRow(c *call) (*Expr, error) {
	fields := make([]Field, len(c.args))
	for i, arg := range c.args {
		fields[i] = Field{fmt.Sprint("EXPR$", i), arg.Type}
	}
	return c.gives(RowOf(fields...), building(nullable, AppendStored))
}

func bindMap(c *call) (*Expr, error) {
	if len(c.args)%2 != 0 {
		return nil, errors.New("MAP takes a value after each key")
	}
	var sides [2]Type
	for i, arg := range c.args {
		common, err := CommonType(sides[i%2], arg.Type)
		if err != nil {
			return nil, fmt.Errorf("MAP: %w", err)
		}
		sides[i%2] = common
	}
	for i, arg := range c.args {
		c.args[i] = c.widened(arg, sides[i%2])
	}
	return c.gives(MapOf(sides[0], sides[1]), nullable(func(v []Value) (Value, error) { return mapValue(v), nil }))
}

func bindCardinality(c *call) (*Expr, error) {
	t := c.args[0].Type
	if t.Kind != Array && t.Kind != Map {
		return c.mismatch()
	}
	return measures(func(v []Value) (count int) {
		for range v[0].eachPart {
			count++
		}
		return count / len(t.Fields)
	})(c)
}

// reduces binds a function from an array to one of its elements.
func reduces(f func(all []Value, element Type) (Value, error)) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		element := c.args[0].Type.part(0)
		return c.gives(element, unary(func(array Value) (Value, error) { return f(array.Parts(nil), element) }))
	}
}

func onlyElement(all []Value, _ Type) (Value, error) {
	if len(all) > 1 {
		return Value{}, fmt.Errorf("ELEMENT takes an array of one element, and this has %d", len(all))
	}
	return append(all, Value{})[0], nil
}

func extremeElement(pick func([]Value, func(a, b Value) int) Value) func([]Value, Type) (Value, error) {
	return func(all []Value, element Type) (Value, error) {
		all = slices.DeleteFunc(all, Value.IsNull)
		if len(all) == 0 {
			return Value{}, nil
		}
		return pick(all, element.Comparator()), nil
	}
}

// withElement binds a function of an array and a value that may be NULL, both cast to their common type.
func withElement(result Kind, f func(all []Value, x Value) Value) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		element, err := CommonType(c.args[0].Type.part(0), c.args[1].Type)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		c.args[0], c.args[1] = c.widened(c.args[0], ArrayOf(element)), c.widened(c.args[1], element)
		t := Of(result)
		if result == Array {
			t = ArrayOf(element)
		}
		return c.gives(t, func(args []Eval) Eval {
			var all []Value
			return unlessFirstIsNull(func(v []Value) (Value, error) {
				all = v[0].Parts(all[:0])
				return f(all, v[1]), nil
			})(args)
		})
	}
}

func elementPosition(all []Value, x Value) Value {
	if !x.present {
		return Value{}
	}
	return IntValue(int64(slices.Index(all, x) + 1))
}

func removeElement(all []Value, x Value) Value {
	return CompositeValue(slices.DeleteFunc(all, func(v Value) bool { return v == x }))
}

// rearranges binds a function from an array, and its further arguments, to an array of the same type.
func rearranges(f func(all []Value, element Type, v []Value) []Value) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		t := c.args[0].Type
		return c.gives(t, building(variadic, func(out []byte, v []Value) []byte { return AppendStored(out, f(v[0].Parts(nil), t.part(0), v)) }))
	}
}

func withoutRepeats(all []Value) []Value {
	seen := map[Value]bool{}
	return slices.DeleteFunc(all, func(v Value) bool {
		isRepeat := seen[v]
		seen[v] = true
		return isRepeat
	})
}

func reverseElements(all []Value, _ Type, _ []Value) []Value {
	slices.Reverse(all)
	return all
}

func sortElements(all []Value, element Type, v []Value) []Value {
	ascending := argumentOr(v, 1, 1)
	keys := []SortKey{{Descending: ascending == 0, NullsLast: argumentOr(v, 2, ascending) == 0}}
	keyOf := func(v Value) []byte { return AppendSortKeys(nil, []Type{element}, []Value{v}, keys) }
	slices.SortFunc(all, func(a, b Value) int { return slices.Compare(keyOf(a), keyOf(b)) })
	return all
}

func sliceElements(all []Value, _ Type, v []Value) []Value {
	size := int64(len(all))
	place := func(n int64) int64 {
		if n < 0 {
			return n + size + 1
		}
		return max(n, 1)
	}
	first, last := max(place(v[1].number), 1), min(place(argumentOr(v, 2, size)), size)
	if first > last {
		return nil
	}
	return all[first-1 : last]
}

func combines(f func(a, b []Value) []Value) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		t, err := c.unify(c.args)
		if err != nil {
			return nil, err
		}
		return c.gives(t, building(variadic, func(out []byte, v []Value) []byte {
			all := v[0].Parts(nil)
			for _, array := range v[1:] {
				all = f(all, array.Parts(nil))
			}
			return AppendStored(out, all)
		}))
	}
}

// keepIf keeps, once each, the elements that are among some others, or those that are not.
func keepIf(isAmong bool, all, others []Value) []Value {
	set := map[Value]bool{}
	for _, v := range others {
		set[v] = true
	}
	return slices.DeleteFunc(withoutRepeats(all), func(v Value) bool { return set[v] != isAmong })
}

func bindMapFromArrays(c *call) (*Expr, error) {
	return c.gives(MapOf(c.args[0].Type.part(0), c.args[1].Type.part(0)), dyadic(func(a, b Value) (Value, error) {
		keys, values := a.Parts(nil), b.Parts(nil)
		if len(keys) != len(values) {
			return Value{}, fmt.Errorf("MAP_FROM_ARRAYS has %d keys and %d values", len(keys), len(values))
		}
		var parts []Value
		for i, key := range keys {
			parts = append(parts, key, values[i])
		}
		return mapValue(parts), nil
	}))
}

func bindArrayJoin(c *call) (*Expr, error) {
	c.args[0] = c.widened(c.args[0], ArrayOf(Of(String)))
	return builds(func(out []byte, v []Value) []byte {
		parts := v[0].Parts([]Value{v[1]})
		for i, part := range parts {
			if !part.present && len(v) > 2 {
				parts[i] = v[2]
			}
		}
		return concatWithSeparator(out, parts)
	})(c)
}

func bindSplit(c *call) (*Expr, error) {
	return c.gives(ArrayOf(Of(String)), building(variadic, func(out []byte, v []Value) []byte {
		if v[0].text == "" {
			return out
		}
		for piece := range strings.SplitSeq(v[0].text, v[1].text) {
			out = appendStored(out, new(TextValue(piece)))
		}
		return out
	}))
}

func mapSide(side int) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		return c.gives(ArrayOf(c.args[0].Type.part(side)), building(variadic, func(out []byte, v []Value) []byte {
			for i, part := range v[0].eachPart {
				if i%2 == side {
					out = appendStored(out, &part)
				}
			}
			return out
		}))
	}
}

func bindTextToMap(c *call) (*Expr, error) {
	c.orDefault(1, StringLiteral(","))
	c.orDefault(2, StringLiteral("="))
	within, err := compileRegexp(c.args[2].Value.text)
	if err != nil || !c.args[2].IsConstant() {
		return nil, errors.Join(errors.New("the third argument of STR_TO_MAP must be a regular expression in quotes"), err)
	}
	return searches(MapOf(Of(String), Of(String)), func(between *regexp.Regexp, v []Value) (Value, error) {
		var parts []Value
		for _, pair := range between.Split(v[0].text, -1) {
			if sides := within.Split(pair, 2); len(sides) == 2 {
				parts = append(parts, TextValue(sides[0]), TextValue(sides[1]))
			} else if pair != "" {
				parts = append(parts, TextValue(pair), Value{})
			}
		}
		return mapValue(parts), nil
	})(c)
}
