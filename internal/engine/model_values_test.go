package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"example.com/tidemark/windowing"
)

func rational(text string) *big.Rat {
	number, _ := new(big.Rat).SetString(text)
	return number
}

func decimalsOf(text string) int {
	_, fraction, _ := strings.Cut(text, ".")
	return len(fraction)
}

func byValue(a, b string) int { return rational(a).Cmp(rational(b)) }

// valuesOf lists what events in order of arrival give one aggregate, by event time and then arrival.
func valuesOf(events []*sample, aggregate int) (values []string) {
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b *sample) int { return cmp.Compare(a.time, b.time) })
	for _, event := range events {
		if value := event.values[aggregate]; value != "" {
			values = append(values, value)
		}
	}
	return values
}

func tally(values []string) map[string]int {
	counts := map[string]int{}
	for _, value := range values {
		counts[value]++
	}
	return counts
}

func aggregateAll(aggregates []windowing.Aggregate, events []*sample) (values []string) {
	for i, aggregate := range aggregates {
		values = append(values, compute(aggregate, valuesOf(events, i)))
	}
	return values
}

// compute is an aggregate by its definition.
func compute(aggregate windowing.Aggregate, values []string) string {
	switch {
	case aggregate.Type == "count":
		return strconv.Itoa(len(values))
	case strings.HasSuffix(aggregate.Type, "distinct_count"):
		return strconv.Itoa(len(tally(values)))
	case len(values) == 0:
		return "null"
	}
	switch aggregate.Type {
	case "sum":
		return total(values)
	case "avg":
		return new(big.Rat).Quo(rational(total(values)), big.NewRat(int64(len(values)), 1)).FloatString(50)
	case "variance", "stddev":
		return deviation(values, aggregate.Type == "stddev")
	case "min": // Of equal numbers, the one with most decimals is reported.
		return slices.MinFunc(values, func(a, b string) int { return cmp.Or(byValue(a, b), len(b)-len(a)) })
	case "max":
		return slices.MaxFunc(values, func(a, b string) int { return cmp.Or(byValue(a, b), len(a)-len(b)) })
	case "first":
		return values[0]
	case "last":
		return values[len(values)-1]
	case "quantile":
		slices.SortFunc(values, byValue)
		return values[max(int(math.Ceil(aggregate.Quantile*float64(len(values)))), 1)-1]
	case "top":
		return top(tally(values), aggregate.K)
	case "collect":
		return "[" + strings.Join(values, ",") + "]"
	}
	panic("the model lacks the aggregate " + aggregate.Type)
}

func total(values []string) string {
	sum, decimals := new(big.Rat), 0
	for _, value := range values {
		sum.Add(sum, rational(value))
		decimals = max(decimals, decimalsOf(value))
	}
	return sum.FloatString(decimals)
}

// deviation takes two passes, where the product keeps sums of squares.
func deviation(values []string, root bool) string {
	n := int64(len(values))
	if n < 2 {
		return "null"
	}
	mean, variance := new(big.Rat).Quo(rational(total(values)), big.NewRat(n, 1)), new(big.Rat)
	for _, value := range values {
		distance := new(big.Rat).Sub(rational(value), mean)
		variance.Add(variance, distance.Mul(distance, distance))
	}
	variance.Quo(variance, big.NewRat(n-1, 1))
	if !root {
		return variance.FloatString(50)
	}
	exact := new(big.Float).SetPrec(400).SetRat(variance)
	return exact.Sqrt(exact).Text('f', 50)
}

func top(counts map[string]int, k int) string {
	ranked := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		switch textA, textB := a[0] == '"', b[0] == '"'; {
		case counts[a] != counts[b]:
			return counts[b] - counts[a]
		case textA && textB:
			return strings.Compare(strings.Trim(a, `"`), strings.Trim(b, `"`))
		case textA || textB: // Strings come before numbers.
			return strings.Compare(a, b)
		}
		return byValue(a, b)
	})
	var entries []string
	for _, value := range ranked[:min(k, len(ranked))] {
		entries = append(entries, fmt.Sprintf(`{"value":%s,"count":%d}`, value, counts[value]))
	}
	return "[" + strings.Join(entries, ",") + "]"
}

// forgiveRounding copies into want each rounded value that is within its stated error.
func forgiveRounding(aggregates []windowing.Aggregate, want, got []string) {
	for i, aggregate := range aggregates {
		if !slices.Contains([]string{"avg", "variance", "stddev", "quantile"}, aggregate.Type) || want[i] == "null" || got[i] == "null" {
			continue
		}
		exact, allowed := rational(want[i]), big.NewRat(1, 2e16)
		if aggregate.Type == "quantile" {
			allowed.Abs(exact).Mul(allowed, big.NewRat(1, 100))
		}
		if exact.Sub(exact, rational(got[i])).Abs(exact).Cmp(allowed) <= 0 {
			want[i] = got[i]
		}
	}
}
