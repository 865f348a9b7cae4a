package windowing

import (
	"fmt"
	"math"
	"strconv"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"example.com/tidemark/internal/store/wire"
)

// quantileBins is accurate to 0.5%, which leaves room for rounding within the
// promised 1%. Stored bins are numbered by it, so it cannot change.
var quantileBins, _ = mapping.NewLogarithmicMapping(0.005)

const (
	quantileDigits   = 4
	maxQuantileValue = 1e300
)

type quantiles struct {
	rows[*ddsketch.DDSketch]
	quantile float64
}

func newQuantile(aggregate Aggregate, _ *numbers) column {
	return &quantiles{quantile: aggregate.Quantile}
}

func (c *quantiles) sketchOf(r row) *ddsketch.DDSketch {
	if c.at[r] == nil {
		c.at[r] = ddsketch.NewDDSketchFromStoreProvider(quantileBins, store.BufferedPaginatedStoreConstructor)
	}
	return c.at[r]
}

func (c *quantiles) admit(_ []row, value *Value, _ int) error {
	if math.Abs(value.number.float()) > maxQuantileValue {
		return fmt.Errorf("a quantile takes values up to ±%g", maxQuantileValue)
	}
	return nil
}

func (c *quantiles) add(r row, value *Value, _ moment) {
	_ = c.sketchOf(r).Add(value.number.float()) // admit has checked the range.
}

func (c *quantiles) merge(into row, from []row) {
	for _, r := range from {
		if c.at[r] != nil {
			_ = c.sketchOf(into).MergeWith(c.at[r]) // Fails only if the bins differ.
		}
	}
}

func (c *quantiles) render(out []byte, r row) []byte { return c.decimal(r).AppendJSON(out) }

// decimal gives the value at the nearest rank, as SQL's percentile_disc does.
func (c *quantiles) decimal(r row) Decimal {
	sketch := c.at[r]
	if sketch == nil {
		return Decimal{}
	}
	// 0.07 × 100 is a hair over 7 in floats.
	rank := max(math.Ceil(c.quantile*sketch.GetCount()*(1-1e-15))-1, 0)
	negatives := sketch.GetNegativeValueStore().TotalCount()
	var value float64
	if rank < negatives {
		value = -quantileBins.Value(sketch.GetNegativeValueStore().KeyAtRank(negatives - 1 - rank))
	} else if positive := rank - negatives - sketch.GetZeroCount(); positive >= 0 {
		value = quantileBins.Value(sketch.GetPositiveValueStore().KeyAtRank(positive))
	}
	var room [16]byte
	rounded, _ := ParseDecimal(strconv.AppendFloat(room[:0], value, 'e', quantileDigits-1, 64))
	return rounded.Trimmed()
}

// encode lists the bins itself: the library's decoder allocates whatever its input asks for.
func (c *quantiles) encode(out []byte, r row) []byte {
	sketch := c.at[r]
	out = wire.AppendBool(out, sketch != nil)
	if sketch == nil {
		return out
	}
	out = wire.AppendInts(out, int64(sketch.GetZeroCount()))
	for _, bins := range []store.Store{sketch.GetNegativeValueStore(), sketch.GetPositiveValueStore()} {
		bins.ForEach(func(index int, count float64) (stop bool) {
			out = wire.AppendInts(out, int64(count), int64(index))
			return false
		})
		out = wire.AppendInts(out, 0)
	}
	return out
}

func (c *quantiles) decode(r row, in *wire.Reader) {
	if !in.Bool() {
		return
	}
	sketch := c.sketchOf(r)
	if sketch.AddWithCount(0, float64(in.Int())) != nil {
		in.Fail()
	}
	lowest, highest := quantileBins.Index(quantileBins.MinIndexableValue()), quantileBins.Index(maxQuantileValue)
	for _, bins := range []store.Store{sketch.GetNegativeValueStore(), sketch.GetPositiveValueStore()} {
		for count := in.Int(); count != 0; count = in.Int() {
			if index := in.Int(); count > 0 && index >= int64(lowest) && index <= int64(highest) {
				bins.AddWithCount(int(index), float64(count))
			} else {
				in.Fail()
			}
		}
	}
	if sketch.IsEmpty() {
		in.Fail()
	}
}
