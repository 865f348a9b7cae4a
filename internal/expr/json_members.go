package expr

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
)

// jsonMembers yields the text of each element of a valid JSON array, or of each key and value of an object in turn.
func jsonMembers(valid []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		depth, start, inString := 0, 1, false
		for i := 1; i < len(valid); i++ {
			switch c := valid[i]; {
			case c == '\\':
				i++
			case c == '"':
				inString = !inString
			case inString:
			case c == '[' || c == '{':
				depth++
			case depth > 0 && (c == ']' || c == '}'):
				depth--
			case depth == 0 && (c == ',' || c == ':' || c == ']' || c == '}'):
				if member := bytes.TrimSpace(valid[start:i]); len(member) > 0 && !yield(member) {
					return
				}
				start = i + 1
			}
		}
	}
}

// mapValue takes keys and values in turn. Of two equal keys the later wins. The
// entries are sorted by key, so that equal maps have one spelling.
func mapValue(parts []Value) Value {
	entries := slices.Collect(slices.Chunk(parts, 2))
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b []Value) int { return compareUntyped(a[0], b[0]) })
	entries = slices.CompactFunc(entries, func(a, b []Value) bool { return a[0] == b[0] })
	return CompositeValue(slices.Concat(entries...))
}

// compareUntyped is an order for values of any one type. It is the usual one for strings and integers.
func compareUntyped(a, b Value) int {
	return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text), cmp.Compare(BoolValue(a.present).number, BoolValue(b.present).number))
}
