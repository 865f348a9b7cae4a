package windowing

import (
	"slices"

	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"

	"example.com/tidemark/internal/store/wire"
)

// maxExactHashes is how many values are counted exactly before a sketch takes over.
const maxExactHashes = 1024

// cardinality is a sorted list of hashes or, past maxExactHashes, a HyperLogLog
// of 2^14 registers: a standard error of 0.81%. The library's own sparse form is
// not used, as its estimate depends on the order of additions and merges.
type cardinality struct {
	hashes []uint64
	sketch *hyperloglog.Sketch
}

func (c *cardinality) add(hash uint64) {
	if c.sketch != nil {
		c.sketch.InsertHash(hash)
	} else if i, known := slices.BinarySearch(c.hashes, hash); !known {
		c.hashes = slices.Insert(c.hashes, i, hash)
		if len(c.hashes) > maxExactHashes {
			c.startSketch()
		}
	}
}

func (c *cardinality) startSketch() {
	c.sketch = hyperloglog.NewNoSparse()
	for _, hash := range c.hashes {
		c.sketch.InsertHash(hash)
	}
	c.hashes = nil
}

type cardinalities struct{ rows[cardinality] }

func newApproxDistinctCount(Aggregate, *numbers) column { return &cardinalities{} }

func (c *cardinalities) add(r row, value *Value, _ moment) { c.at[r].add(xxhash.Sum64(value.json)) }

func (c *cardinalities) merge(into row, from []row) {
	total := &c.at[into]
	for _, r := range from {
		for _, hash := range c.at[r].hashes {
			total.add(hash)
		}
		if sketch := c.at[r].sketch; sketch != nil {
			if total.sketch == nil {
				total.startSketch()
			}
			_ = total.sketch.Merge(sketch) // Fails only if precisions differ.
		}
	}
}

const (
	hashBytes   = 11
	sketchBytes = 1<<14 + 64
)

func (c *cardinalities) bytesOf(r row) int {
	if c.at[r].sketch != nil {
		return sketchBytes
	}
	return len(c.at[r].hashes) * hashBytes
}

func (c *cardinalities) growth(r row, value *Value, _ moment) int {
	_, known := slices.BinarySearch(c.at[r].hashes, xxhash.Sum64(value.json))
	switch {
	case known || c.at[r].sketch != nil:
		return 0
	case len(c.at[r].hashes) == maxExactHashes:
		return sketchBytes - c.bytesOf(r)
	}
	return hashBytes
}

func (c *cardinalities) decimal(r row) Decimal {
	if sketch := c.at[r].sketch; sketch != nil {
		return NewDecimal(int64(sketch.Estimate()), 0)
	}
	return NewDecimal(int64(len(c.at[r].hashes)), 0)
}

func (c *cardinalities) render(out []byte, r row) []byte { return c.decimal(r).AppendJSON(out) }

func (c *cardinalities) encode(out []byte, r row) []byte {
	out = wire.AppendInts(out, int64(len(c.at[r].hashes)))
	for _, hash := range c.at[r].hashes {
		out = wire.AppendInts(out, int64(hash))
	}
	var sketch []byte
	if c.at[r].sketch != nil {
		sketch, _ = c.at[r].sketch.MarshalBinary() // A dense sketch cannot fail.
	}
	return wire.AppendBytes(out, sketch)
}

func (c *cardinalities) decode(r row, in *wire.Reader) {
	for range in.Count() {
		c.at[r].add(uint64(in.Int()))
	}
	stored := in.Bytes()
	if len(stored) == 0 {
		return
	}
	// The library trusts its input, and keeps it: it is given a copy, with the header that it writes.
	const headerSize = 8
	c.at[r].startSketch()
	model, _ := c.at[r].sketch.MarshalBinary()
	if len(stored) != len(model) || !slices.Equal(stored[:headerSize], model[:headerSize]) || c.at[r].sketch.UnmarshalBinary(slices.Clone(stored)) != nil {
		in.Fail()
	}
}
