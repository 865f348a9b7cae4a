package extract

import (
	"bytes"
	"maps"
	"slices"

	"example.com/tidemark/internal/extract/jsonscan"
)

// appendTree writes an object or an array. One that is held as text is never
// decoded whole, since a tree of many small parts takes fifty times its size.
func (c canonicalizer) appendTree(out []byte, v value, scratch *arena, depth int) (_ []byte, err error) {
	if depth > jsonscan.MaxDepth {
		return out, jsonscan.ErrTooDeep
	}
	item := func(part value, after byte) {
		if err == nil {
			out, err = c.append(out, part, scratch, depth)
			out = append(out, after)
		}
	}
	object, isObject := v.native.(map[string]any)
	closing := byte(']')
	if isObject || v.native == nil && v.text[0] == '{' {
		out, closing = append(out, '{'), '}'
	} else {
		out = append(out, '[')
	}
	switch {
	case isObject:
		for _, name := range slices.Sorted(maps.Keys(object)) {
			item(scratch.valueOf(name), ':')
			item(scratch.valueOf(object[name]), ',')
		}
	case v.native != nil:
		for _, element := range v.native.([]any) {
			item(scratch.valueOf(element), ',')
		}
	case closing == '}':
		for _, m := range sortedMembers(v.text, scratch) {
			item(value{kind: isString, text: m.name}, ':')
			item(scratch.valueOfJSON(m.text, jsonscan.KindOf(m.text)), ',')
		}
	default:
		for _, element := range jsonscan.Items(v.text) {
			item(scratch.valueOfJSON(element, jsonscan.KindOf(element)), ',')
		}
	}
	return append(bytes.TrimSuffix(out, []byte{','}), closing), err
}

type member struct{ name, text []byte }

// sortedMembers keeps the last of the members that share a name, as decoding does.
func sortedMembers(object []byte, scratch *arena) (members []member) {
	for quoted, text := range jsonscan.Items(object) {
		name := scratch.valueOfJSON(quoted, jsonscan.KindOf(quoted))
		members = append(members, member{name.content(), text})
	}
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	return slices.CompactFunc(members, func(a, b member) bool { return bytes.Equal(a.name, b.name) })
}
