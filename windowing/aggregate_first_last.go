package windowing

import (
	"iter"

	"example.com/tidemark/internal/store/wire"
)

type timedValue struct {
	moment
	json   []byte
	shared bool
}

type edges struct {
	rows[timedValue]
	latest bool
}

func newFirst(Aggregate, *numbers) column { return &edges{} }
func newLast(Aggregate, *numbers) column  { return &edges{latest: true} }

func (c *edges) beats(r row, at moment) bool {
	return len(c.at[r].json) == 0 || c.at[r].before(at) == c.latest
}

func (c *edges) add(r row, value *Value, at moment) {
	if !c.beats(r, at) {
		return
	}
	// The bytes are reused, unless another row has them, or a short value would hold on to a long one's room.
	const spareBytes = 32
	room := c.at[r].json[:0]
	if c.at[r].shared || cap(room) > len(value.json)*5/4+spareBytes {
		room = nil
	}
	c.at[r] = timedValue{moment: at, json: append(room, value.json...)}
}

// merge copies no value, since one may be large and lie in many overlapping windows.
func (c *edges) merge(into row, from []row) {
	for _, r := range from {
		if value := &c.at[r]; len(value.json) > 0 && c.beats(into, value.moment) {
			value.shared = true
			c.at[into] = *value
		}
	}
}

func (c *edges) bytesOf(r row) int { return len(c.at[r].json) }

func (c *edges) growth(r row, value *Value, at moment) int {
	if c.beats(r, at) {
		return len(value.json) - len(c.at[r].json)
	}
	return 0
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
	at, value := moment{in.Int(), in.Int()}, JSON(in.Bytes())
	if !value.IsZero() {
		c.add(r, &value, at)
	}
}
