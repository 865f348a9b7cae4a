package windowing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/DataDog/sketches-go/ddsketch/mapping"

	"example.com/tidemark/internal/store/wire"
)

// quantileBins is accurate to 0.5%, which leaves room for rounding within the
// promised 1%. Stored bins are numbered by it, so it cannot change.
var quantileBins, _ = mapping.NewLogarithmicMapping(0.005)

const (
	quantileDigits   = 4
	maxQuantileValue = 1e300
)

var lowestBinIndex, highestBinIndex = quantileBins.Index(quantileBins.MinIndexableValue()), quantileBins.Index(maxQuantileValue)

// bin counts the values near one magnitude, as in DDSketch.
type bin struct {
	// place is 0 for zero, and otherwise has the values' sign and rises with them.
	place int
	count int64
}

// binBytes includes a bin's usual share of spare room.
const binBytes = 23

func placeOf(value float64) int {
	if math.Abs(value) <= quantileBins.MinIndexableValue() {
		return 0
	}
	return cmp.Compare(value, 0) * (quantileBins.Index(math.Abs(value)) - lowestBinIndex + 1)
}

// index is the number that quantileBins gives the bin, which must not be zero's.
func (b bin) index() int { return max(b.place, -b.place) + lowestBinIndex - 1 }

// quantiles keeps each row's bins in order. The library's own stores are not
// used, as their size depends on the order of additions, or on the range of the values.
type quantiles struct {
	rows[[]bin]
	quantile float64
}

func newQuantile(aggregate Aggregate, _ *numbers) column {
	return &quantiles{quantile: aggregate.Quantile}
}

func (c *quantiles) find(r row, place int) (i int, found bool) {
	return slices.BinarySearchFunc(c.at[r], place, func(b bin, place int) int { return b.place - place })
}

func (c *quantiles) addBin(r row, b bin) {
	if i, found := c.find(r, b.place); found {
		c.at[r][i].count += b.count
	} else {
		c.at[r] = slices.Insert(c.at[r], i, b)
	}
}

func (c *quantiles) admit(_ []row, value *Value, _ int) error {
	if math.Abs(value.number.float()) > maxQuantileValue {
		return fmt.Errorf("a quantile takes values up to ±%g", maxQuantileValue)
	}
	return nil
}

func (c *quantiles) add(r row, value *Value, _ moment) {
	c.addBin(r, bin{placeOf(value.number.float()), 1})
}

func (c *quantiles) merge(into row, from []row) {
	for _, r := range from {
		if len(c.at[into]) == 0 {
			c.at[into] = slices.Clone(c.at[r])
			continue
		}
		for _, b := range c.at[r] {
			c.addBin(into, b)
		}
	}
}

func (c *quantiles) bytesOf(r row) int { return len(c.at[r]) * binBytes }

func (c *quantiles) growth(r row, value *Value, _ moment) int {
	if _, found := c.find(r, placeOf(value.number.float())); found {
		return 0
	}
	return binBytes
}

func (c *quantiles) render(out []byte, r row) []byte { return c.decimal(r).AppendJSON(out) }

// decimal gives the value at the nearest rank, as SQL's percentile_disc does.
func (c *quantiles) decimal(r row) Decimal {
	var total int64
	for _, b := range c.at[r] {
		total += b.count
	}
	// 0.07 × 100 is a hair over 7 in floats.
	rank := int64(math.Ceil(c.quantile * float64(total) * (1 - 1e-15)))
	for _, b := range c.at[r] {
		rank -= b.count
		if rank <= 0 {
			return b.value()
		}
	}
	return Decimal{}
}

func (b bin) value() Decimal {
	value := float64(cmp.Compare(b.place, 0)) * quantileBins.Value(b.index())
	var room [16]byte
	rounded, _ := ParseDecimal(strconv.AppendFloat(room[:0], value, 'e', quantileDigits-1, 64))
	return rounded.Trimmed()
}

// encode writes the count of zeros, then the negative bins and the positive ones, each by rising index.
func (c *quantiles) encode(out []byte, r row) []byte {
	bins := c.at[r]
	out = wire.AppendBool(out, len(bins) > 0)
	if len(bins) == 0 {
		return out
	}
	i, hasZeros := c.find(r, 0)
	negative, positive, zeros := bins[:i], bins[i:], int64(0)
	if hasZeros {
		positive, zeros = bins[i+1:], bins[i].count
	}
	out = wire.AppendInts(out, zeros)
	for _, b := range slices.Backward(negative) {
		out = wire.AppendInts(out, b.count, int64(b.index()))
	}
	out = wire.AppendInts(out, 0)
	for _, b := range positive {
		out = wire.AppendInts(out, b.count, int64(b.index()))
	}
	return wire.AppendInts(out, 0)
}

// decode takes the bins in any order.
func (c *quantiles) decode(r row, in *wire.Reader) {
	if !in.Bool() {
		return
	}
	if zeros := in.Int(); zeros != 0 {
		c.addBin(r, bin{0, zeros})
	}
	for _, sign := range []int{-1, 1} {
		for count := in.Int(); count != 0; count = in.Int() {
			index := in.Int()
			if index < int64(lowestBinIndex) || index > int64(highestBinIndex) {
				in.Fail()
				return
			}
			c.addBin(r, bin{sign * (int(index) - lowestBinIndex + 1), count})
		}
	}
	if len(c.at[r]) == 0 || slices.ContainsFunc(c.at[r], func(b bin) bool { return b.count <= 0 }) {
		in.Fail()
	}
}
