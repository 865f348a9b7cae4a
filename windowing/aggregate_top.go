package windowing

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

type tops struct {
	bags
	k int
}

func newTop(aggregate Aggregate, _ *numbers) column { return &tops{bags{counted: true}, aggregate.K} }

func (c *tops) render(out []byte, r row) []byte {
	ranked := slices.Clone(c.elementsOf(r))
	if len(ranked) == 0 {
		return append(out, "null"...)
	}
	slices.SortFunc(ranked, func(a, b element) int {
		if a.count != b.count {
			return cmp.Compare(b.count, a.count)
		}
		return compareJSON(a.name, b.name)
	})
	out = append(out, '[')
	for _, e := range ranked[:min(c.k, len(ranked))] {
		out = append(append(out, `{"value":`...), e.name...)
		out = strconv.AppendInt(append(out, `,"count":`...), e.count, 10)
		out = append(out, "},"...)
	}
	return append(out[:len(out)-1], ']')
}

// compareJSON orders numbers by value and all else by its text.
func compareJSON(a, b string) int {
	if isNumber(a) && isNumber(b) {
		x, errX := ParseDecimal([]byte(a))
		y, errY := ParseDecimal([]byte(b))
		if errX == nil && errY == nil {
			return x.compare(y)
		}
	}
	// Without its closing quote, "a" comes before "a b".
	return strings.Compare(strings.TrimSuffix(a, `"`), strings.TrimSuffix(b, `"`))
}

func isNumber(json string) bool { return json != "" && (json[0] == '-' || json[0]-'0' <= 9) }
