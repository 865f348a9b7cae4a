package windowing

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// valueFor gives an aggregate some text in the form that it reads.
func valueFor(t testing.TB, aggregate Aggregate, text string) Value {
	if aggregate.Input() > InputNumber {
		return JSON([]byte(text))
	}
	return Number(decimal(t, text))
}

// onResult checks the result over values that lie in slices of their own, and were stored and restored.
func onResult(t *testing.T, aggregate Aggregate, values string, check func(*Result)) {
	config := Config{Kind: Cumulative, Size: Period{Duration: 100}, Step: Period{Duration: 1}, Aggregates: []Aggregate{aggregate}}
	windows := newWindows(t, config)
	events := []Event{{Values: []Value{{}}}}
	for i, text := range strings.Fields(values) {
		events = append(events, Event{Time: int64(i), Values: []Value{valueFor(t, aggregate, text)}})
	}
	for _, event := range events {
		_, err := windows.Add(&event, nil)
		require.NoError(t, err)
	}
	windows, err := reopened(t, windows, config)
	require.NoError(t, err)
	checked := false
	windows.Advance(100, func(r *Result) {
		if r.End == 100 {
			check(r)
			checked = true
		}
	})
	require.True(t, checked)
}

func TestNumberIsTheValueWithNoAllocation(t *testing.T) {
	for name, want := range map[string]string{
		"count": "4", "sum": "6.50", "min": "-1", "max": "3", "avg": "1.625", "quantile": "-1.005",
		"distinct_count": "3", "approx_distinct_count": "3", "first": "null", "collect": "null",
	} {
		onResult(t, Aggregate{Type: name}, "3 1.50 -1 3", func(r *Result) {
			var number Decimal
			assert.Zero(t, testing.AllocsPerRun(5, func() { number = r.Number(0) }), name)
			assert.Equal(t, want, number.String(), name)
		})
	}
}

func TestElementsAreTheValuesAsGiven(t *testing.T) {
	for aggregate, want := range map[Aggregate]string{
		{Type: "top", K: 2}: "c×2 a×1", {Type: "collect"}: "c×1 d×1 a×1 c×1 b×1", {Type: "distinct_count"}: "a×1 b×1 c×1 d×1",
		{Type: "first"}: "c×1", {Type: "last"}: "b×1", {Type: "least"}: "a×1", {Type: "greatest"}: "d×1", {Type: "approx_distinct_count"}: "",
	} {
		for values, want := range map[string]string{"c d a c b": want, "": ""} {
			onResult(t, aggregate, values, func(r *Result) {
				var got []string
				for value, count := range r.Elements(0) {
					got = append(got, fmt.Sprintf("%s×%d", value, count))
				}
				if aggregate.Type == "distinct_count" {
					slices.Sort(got)
				}
				assert.Equal(t, want, strings.Join(got, " "), aggregate.Type)
			})
		}
	}
}

func TestVarianceAndStddevAreOfASample(t *testing.T) {
	tiny := "0." + strings.Repeat("0", 398) + "1e-400"
	for values, want := range map[string][2]string{
		"":                {"null", "null"},
		"7":               {"null", "null"},
		"7 7.0":           {"0", "0"},
		"2 4 4 4 5 5 7 9": {"4.5714285714285714", "2.1380899352993951"},
		"0.1 0.2 -0.3":    {"0.07", "0.26457513110645906"},
		// In floats, the sum of squares has lost these digits.
		"1000000000000000000004 1000000000000000000007 1000000000000000000013 1000000000000000000016": {"30", "5.4772255750516611"},
		tiny + " 0 -" + tiny: {"0." + strings.Repeat("0", 1597) + "1", "0." + strings.Repeat("0", 798) + "1"},
	} {
		for i, name := range []string{"variance", "stddev"} {
			onResult(t, Aggregate{Type: name}, values, func(r *Result) {
				assert.Equal(t, want[i], string(r.AppendValue(nil, 0)), "%s of %s", name, values)
			})
		}
	}
}

func TestADecimalConverts(t *testing.T) {
	_, _, ok := Decimal{}.Units()
	assert.False(t, ok)
	large := decimal(t, "-123456789012345678901.5")
	_, _, ok = large.Units()
	assert.False(t, ok)
	units, scale := large.BigUnits()
	assert.Equal(t, "-1234567890123456789015 1", fmt.Sprint(units, scale))
	units.SetInt64(0)
	assert.Equal(t, "-123456789012345678901.5", large.String(), "the units were a copy")

	for text, want := range map[string]float64{"0.1": 0.1, "1e400": math.Inf(1), "900719925474099.35": 900719925474099.35, "1e-30": 1e-30} {
		assert.Equal(t, math.Float64bits(want), math.Float64bits(decimal(t, text).Float64()), text)
	}
}

func TestWindowsAtListsThoseThatHoldATime(t *testing.T) {
	sliding := newWindows(t, Config{Kind: Sliding, Size: Period{Duration: 5}, Slide: Period{Duration: 2}})
	assert.Equal(t, []Window{{-4, 1}, {-2, 3}, {0, 5}}, slices.Collect(sliding.plan.WindowsAt(0)))
	assert.Empty(t, slices.Collect(newWindows(t, Config{Kind: Session, Gap: time.Second}).plan.WindowsAt(0)))
}

func TestRestoreNamesDamage(t *testing.T) {
	require.ErrorIs(t, newWindows(t, Config{Kind: Session, Gap: 1}).Restore([]byte(headerKey), []byte{1}), ErrDamaged)
}
