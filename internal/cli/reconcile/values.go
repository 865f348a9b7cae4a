package reconcile

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"example.com/tidemark/windowing"
)

// values holds each aggregate of a window as JSON. It is nil for a window that is not there.
type values []string

const (
	null = "null"
	// unknown is an aggregate whose deltas cannot be combined. It equals anything.
	unknown = ""
	// maxNumberLength and maxExponent are well past any sum, and keep arithmetic quick.
	maxNumberLength, maxExponent = 4000, 4000
)

// same compares by value: 59.70 is 59.7, and so is "59.7" from a table that keeps numbers as text.
func (s *sink) same(a, b values) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	for i := range a {
		x, y := a[i], b[i]
		if s.addsUp && s.aggregates[i].Type == "sum" { // Deltas can take a sum back to 0, but not to null.
			x, y = orZero(x), orZero(y)
		}
		if x != y && x != unknown && y != unknown && !sameTree(decode(x), decode(y)) {
			return false
		}
	}
	return true
}

func decode(text string) (tree any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&tree) // It was checked when it was read.
	return tree
}

func sameTree(a, b any) bool {
	switch a := a.(type) {
	case []any:
		list, ok := b.([]any)
		return ok && slices.EqualFunc(a, list, sameTree)
	case map[string]any:
		object, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, object, sameTree)
	case json.Number:
		text, isText := b.(string)
		if other, isNumber := b.(json.Number); isNumber {
			text, isText = string(other), true
		}
		x, y := number(string(a)), number(text)
		return isText && x != nil && y != nil && x.Cmp(y) == 0
	case string:
		if _, isNumber := b.(json.Number); isNumber {
			return sameTree(b, a)
		}
	}
	return a == b
}

// number is nil for anything else.
func number(text string) *apd.Decimal {
	if len(text) > maxNumberLength {
		return nil
	}
	d, _, err := apd.NewFromString(strings.Trim(text, `"`))
	if err != nil || d.Form != apd.Finite || d.Exponent > maxExponent || d.Exponent < -maxExponent {
		return nil
	}
	return d
}

func orZero(value string) string {
	if value == null {
		return "0"
	}
	return value
}

// arithmetic is exact. Where it meets something that is no number it gives that, which then differs from the batch answer.
func arithmetic(operation func(result, x, y *apd.Decimal) (apd.Condition, error), a, b string) string {
	x, y := number(orZero(a)), number(orZero(b))
	if x == nil || b == null {
		return a
	} else if y == nil {
		return b
	}
	var result apd.Decimal
	_, _ = operation(&result, x, y) // With no precision set and exponents bounded, it cannot fail.
	return result.Text('f')
}

func isAdditive(a windowing.Aggregate) bool { return a.Type == "count" || a.Type == "sum" }

func combines(a windowing.Aggregate) bool { return isAdditive(a) || a.Type == "min" || a.Type == "max" }

// combine adds a delta to a total.
func (s *sink) combine(total, delta values) values {
	if total == nil {
		return slices.Clone(delta)
	}
	for i, aggregate := range s.aggregates {
		switch x, y := number(total[i]), number(delta[i]); {
		case isAdditive(aggregate):
			total[i] = arithmetic(apd.BaseContext.Add, total[i], delta[i])
		case !combines(aggregate):
			total[i] = unknown
		case x == nil || y != nil && (y.Cmp(x) > 0) == (aggregate.Type == "max"):
			total[i] = delta[i]
		}
	}
	return total
}

// deltaTo is what the totals lack of the wanted values. An aggregate that does not combine gets null.
func (s *sink) deltaTo(wanted values, totals []values) values {
	delta := slices.Clone(wanted)
	for i, aggregate := range s.aggregates {
		for _, total := range totals {
			if isAdditive(aggregate) {
				delta[i] = arithmetic(apd.BaseContext.Sub, delta[i], total[i])
			} else if !combines(aggregate) {
				delta[i] = null
			}
		}
	}
	return delta
}

// empty is what a window with no events holds.
func (s *sink) empty() values {
	empty := make(values, len(s.aggregates))
	for i, aggregate := range s.aggregates {
		empty[i] = null
		if strings.HasSuffix(aggregate.Type, "count") {
			empty[i] = "0"
		}
	}
	return empty
}
