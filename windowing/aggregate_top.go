package windowing

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

type tops struct {
	bags
	k int
}

func newTop(aggregate Aggregate, _ *numbers) column { return &tops{bags{counted: true}, aggregate.K} }

func (c *tops) list(r row) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		ranked := slices.Clone(c.elementsOf(r))
		slices.SortFunc(ranked, byRank)
		for _, e := range ranked[:min(c.k, len(ranked))] {
			if !yield(e.name, e.count) {
				return
			}
		}
	}
}

func (c *tops) render(out []byte, r row) []byte {
	if len(c.elementsOf(r)) == 0 {
		return append(out, "null"...)
	}
	out = append(out, '[')
	for value, count := range c.list(r) {
		out = append(append(out, `{"value":`...), value...)
		out = strconv.AppendInt(append(out, `,"count":`...), count, 10)
		out = append(out, "},"...)
	}
	return append(out[:len(out)-1], ']')
}

// byRank puts the commonest first.
func byRank(a, b element) int {
	if a.count != b.count {
		return cmp.Compare(b.count, a.count)
	}
	return compareJSON(a.name, b.name)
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
