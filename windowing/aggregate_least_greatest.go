package windowing

import (
	"iter"

	"example.com/tidemark/internal/store/wire"
)

// extremes keeps the value whose bytes sort first or last. SQL encodes values
// of any type so that they sort as they should.
type extremes struct {
	rows[string]
	greatest bool
}

func newLeast(Aggregate, *numbers) column    { return &extremes{} }
func newGreatest(Aggregate, *numbers) column { return &extremes{greatest: true} }

func beats[T string | []byte](c *extremes, value T, r row) bool {
	if c.greatest {
		return string(value) > c.at[r]
	}
	return len(value) > 0 && (c.at[r] == "" || string(value) < c.at[r])
}

func (c *extremes) add(r row, value *Value, _ moment) {
	if beats(c, value.json, r) {
		c.at[r] = string(value.json)
	}
}

func (c *extremes) merge(into row, from []row) {
	for _, r := range from {
		if beats(c, c.at[r], into) {
			c.at[into] = c.at[r]
		}
	}
}

func (c *extremes) bytesOf(r row) int { return len(c.at[r]) }

func (c *extremes) growth(r row, value *Value, _ moment) int {
	if beats(c, value.json, r) {
		return len(value.json) - len(c.at[r])
	}
	return 0
}

// render appends nothing if there was no value, since "null" could be one.
func (c *extremes) render(out []byte, r row) []byte     { return append(out, c.at[r]...) }
func (c *extremes) list(r row) iter.Seq2[string, int64] { return listOne(c.at[r]) }
func (c *extremes) encode(out []byte, r row) []byte     { return wire.AppendBytes(out, c.at[r]) }
func (c *extremes) decode(r row, in *wire.Reader)       { c.at[r] = string(in.Bytes()) }
