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

// accumulatorSort decides how overlapping windows share the work of merging. See cursor.go and summary.go.
type accumulatorSort uint8

const (
	// small accumulators do not grow with their events, so spare copies of them are cheap.
	small accumulatorSort = iota
	// counted ones know how often they have had each value. Their columns are counting.
	counted
	// sketched ones are large, and cannot give a value back.
	sketched
	// listed ones put every value in the result, so there is no work to save.
	listed
	accumulatorSorts
)

var aggregateTypes = map[string]struct {
	input     Input
	newColumn func(Aggregate, *numbers) column
	sort      accumulatorSort
}{
	"count":                 {InputPresence, newCount, small},
	"sum":                   {InputNumber, newSum, small},
	"min":                   {InputNumber, newMin, small},
	"max":                   {InputNumber, newMax, small},
	"avg":                   {InputNumber, newAverage, small},
	"variance":              {InputNumber, newVariance, small},
	"stddev":                {InputNumber, newStddev, small},
	"first":                 {InputJSON, newFirst, small},
	"last":                  {InputJSON, newLast, small},
	"distinct_count":        {InputIdentity, newDistinctCount, counted},
	"approx_distinct_count": {InputIdentity, newApproxDistinctCount, sketched},
	"quantile":              {InputNumber, newQuantile, sketched},
	"top":                   {InputIdentity, newTop, counted},
	"collect":               {InputJSON, newCollect, listed},
	"least":                 {InputJSON, newLeast, small},
	"greatest":              {InputJSON, newGreatest, small},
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
