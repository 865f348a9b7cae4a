package windowing

import (
	"iter"

	"example.com/tidemark/internal/store/wire"
)

type timedValue struct {
	moment
	json []byte
}

type edges struct {
	rows[timedValue]
	latest bool
}

func newFirst(Aggregate, *numbers) column { return &edges{} }
func newLast(Aggregate, *numbers) column  { return &edges{latest: true} }

func (c *edges) add(r row, value *Value, at moment) { c.offer(r, timedValue{at, value.json}) }

func (c *edges) merge(into row, from []row) {
	for _, r := range from {
		c.offer(into, c.at[r])
	}
}

func (c *edges) offer(r row, value timedValue) {
	held := &c.at[r]
	if len(value.json) > 0 && (len(held.json) == 0 || held.before(value.moment) == c.latest) {
		*held = timedValue{value.moment, append(held.json[:0], value.json...)}
	}
}

func (c *edges) render(out []byte, r row) []byte {
	if len(c.at[r].json) == 0 {
		return append(out, "null"...)
	}
	return append(out, c.at[r].json...)
}

func (c *edges) list(r row) iter.Seq2[string, int64] { return listOne(string(c.at[r].json)) }

// listOne yields a value, unless it is empty.
func listOne(value string) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		if value != "" {
			yield(value, 1)
		}
	}
}

func (c *edges) encode(out []byte, r row) []byte {
	return wire.AppendBytes(wire.AppendInts(out, c.at[r].time, c.at[r].arrival), c.at[r].json)
}

func (c *edges) decode(r row, in *wire.Reader) {
	c.offer(r, timedValue{moment{in.Int(), in.Int()}, in.Bytes()})
}
