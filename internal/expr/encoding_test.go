package expr_test

import (
	"bytes"
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/expr"
)

func units(text string) expr.Value {
	n, _ := new(big.Int).SetString(text, 10)
	return expr.UnitsValue(n)
}

func each[T any](f func(T) expr.Value, inputs ...T) []expr.Value {
	values := []expr.Value{{}}
	for _, input := range inputs {
		values = append(values, f(input))
	}
	return values
}

var (
	null   = expr.Value{}
	text   = expr.Of(expr.String)
	bigint = expr.Of(expr.BigInt)
)

// ascending has each type's values in order, from NULL on.
var ascending = []struct {
	expr.Type
	values []expr.Value
}{
	{bigint, each(expr.IntValue, math.MinInt64, -65536, -257, -256, -255, -1, 0, 1, 255, 256, math.MaxInt64)},
	{expr.DecimalOf(38, 2), each(units, "-99999999999999999999999999999999999999", "-9223372036854775810", "-9223372036854775809",
		"-9223372036854775808", "0", "9223372036854775807", "9223372036854775808", "18446744073709551616")},
	{expr.Of(expr.Double), each(expr.FloatValue, math.Inf(-1), -2.5, -1e-300, 0, 1e-300, 1, math.Inf(1), math.NaN())},
	{text, each(expr.TextValue, "", "\x00", "\x00\x00", "\x01", "\x01\x02", "\x02", "a", "a\x00", "ab", "é", "\xff")},
	{expr.ArrayOf(text), each(expr.CompositeValue, nil, []expr.Value{null}, []expr.Value{expr.TextValue("a")}, []expr.Value{expr.TextValue("a"), null})},
}

func TestKeysSortAsTheirValuesAndReadBack(t *testing.T) {
	for _, c := range ascending {
		var previous []byte
		for i, v := range c.values {
			key := c.AppendKey(nil, v)
			assert.Negative(t, bytes.Compare(previous, key), "%s, value %d", c.Type, i)
			assert.False(t, i > 0 && bytes.HasPrefix(key, previous), "%s, value %d", c.Type, i)
			read, rest, ok := c.ReadKey(string(key) + "more")
			require.True(t, ok)
			assert.Equal(t, v, read)
			assert.Equal(t, "more", rest)
			_, _, ok = c.ReadKey(string(key[:len(key)-1]))
			assert.False(t, ok, "a key that is cut short")
			previous = key
		}
	}
}

func TestBothZerosAreOneKey(t *testing.T) {
	double := expr.Of(expr.Double)
	assert.Equal(t, double.AppendKey(nil, expr.FloatValue(0)), double.AppendKey(nil, expr.FloatValue(math.Copysign(0, -1))))
}

func TestADescendingKeyReversesTheValuesAndLeavesNullWhereItIsAskedFor(t *testing.T) {
	for _, c := range ascending {
		key := func(i int, nullsLast bool) []byte {
			return expr.AppendSortKeys(nil, []expr.Type{c.Type}, c.values[i:], []expr.SortKey{{Descending: true, NullsLast: nullsLast}})
		}
		for i := 1; i < len(c.values); i++ {
			assert.Negative(t, bytes.Compare(key(i, true), key(i-1, true)), "%s, value %d", c.Type, i)
			assert.Negative(t, bytes.Compare(key(0, false), key(i, false)), "%s, value %d", c.Type, i)
		}
	}
}

func TestStoredValuesReadBack(t *testing.T) {
	for _, c := range ascending {
		stored := expr.AppendStored(nil, c.values)
		assert.Len(t, stored, expr.StoredSize(c.values))
		read, ok := expr.ReadStored(nil, string(stored))
		require.True(t, ok)
		assert.Equal(t, c.values, read)
		_, ok = expr.ReadStored(nil, string(stored[:len(stored)-1]))
		assert.False(t, ok, "values that are cut short")
	}
}

func TestStoredBytesNeverChange(t *testing.T) {
	row := []expr.Value{null, expr.IntValue(-300), expr.TextValue("a\x00"), units("-18446744073709551616")}
	types := []expr.Type{text, bigint, text, expr.DecimalOf(38, 0)}
	assert.Equal(t, "\x00\x01\xd7\x04\x02\x02a\x00\x03\x01\x09\x01\x00\x00\x00\x00\x00\x00\x00\x00", string(expr.AppendStored(nil, row)))
	assert.Equal(t, "\x01\x7e\xfe\xd3\x02a\x01\x01\x00\x76\xfe\xff\xff\xff\xff\xff\xff\xff\xff", string(expr.AppendKeys(nil, types, row, []int{0, 1, 2, 3})))
}
