package windowing

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Aggregate is one value that each window computes.
type Aggregate struct {
	// Type is one of AggregateTypes.
	Type string
	// Quantile is the rank that a quantile reports, from 0 to 1.
	Quantile float64
	// K is how many values a top reports.
	K int
}

var aggregateTypes = map[string]struct {
	input     Input
	newColumn func(Aggregate, *numbers) column
	// small accumulators do not grow with their events, so spare copies of them are cheap.
	small bool
}{
	"count":                 {InputPresence, newCount, true},
	"sum":                   {InputNumber, newSum, true},
	"min":                   {InputNumber, newMin, true},
	"max":                   {InputNumber, newMax, true},
	"avg":                   {InputNumber, newAverage, true},
	"variance":              {InputNumber, newVariance, true},
	"stddev":                {InputNumber, newStddev, true},
	"first":                 {InputJSON, newFirst, true},
	"last":                  {InputJSON, newLast, true},
	"distinct_count":        {InputIdentity, newDistinctCount, false},
	"approx_distinct_count": {InputIdentity, newApproxDistinctCount, false},
	"quantile":              {InputNumber, newQuantile, false},
	"top":                   {InputIdentity, newTop, false},
	"collect":               {InputJSON, newCollect, false},
	"least":                 {InputJSON, newLeast, true},
	"greatest":              {InputJSON, newGreatest, true},
}

// unlistedTypes serve SQL. Their values are not JSON, so a config cannot name them.
var unlistedTypes = []string{"least", "greatest"}

// AggregateTypes lists the names that Aggregate.Type takes, sorted.
func AggregateTypes() []string {
	isUnlisted := func(name string) bool { return slices.Contains(unlistedTypes, name) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(aggregateTypes)), isUnlisted)
}

// Input says which sort of Value the aggregate reads.
func (a Aggregate) Input() Input { return aggregateTypes[a.Type].input }

// Validate reports a setting that cannot work, and how to fix it.
func (a Aggregate) Validate() error {
	switch {
	case a.Input() == 0:
		return fmt.Errorf("type %q is unknown: use one of %s", a.Type, strings.Join(AggregateTypes(), ", "))
	case a.Type != "quantile" && a.Quantile != 0:
		return fmt.Errorf("quantile means nothing for a %s: remove it, or set type: quantile", a.Type)
	case !(a.Quantile >= 0 && a.Quantile <= 1):
		return fmt.Errorf("quantile %v is not from 0 to 1: write P99 as 0.99", a.Quantile)
	case a.Type != "top" && a.K != 0:
		return fmt.Errorf("k means nothing for a %s: remove it, or set type: top", a.Type)
	case a.Type == "top" && a.K < 1:
		return errors.New("a top needs k, the number of values to report: set it, such as k: 10")
	}
	return nil
}
