package aggregate

import (
	"errors"
	"slices"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Windowed computes a call from some aggregates of package windowing, its parts.
// The parts of each call are stored, and so are for ever. It is for one goroutine at a time.
type Windowed struct {
	Parts []windowing.Aggregate
	// Feed sets a value for each part, which are zero before. It takes a value of
	// Call.Input that is not NULL, and its row's time and order.
	Feed func(parts []windowing.Value, v expr.Value, time int64, order []byte) error
	// Result reads the parts, the first of which is at an index of the window's aggregates.
	Result func(result *windowing.Result, first int) (expr.Value, error)
}

func partsOf(types ...string) (parts []windowing.Aggregate) {
	for _, name := range types {
		parts = append(parts, windowing.Aggregate{Type: name})
	}
	return parts
}

// Windowed takes a call that is not OnlyOver.
func (c *Call) Windowed() Windowed {
	family, input := c.family(), c.Input().Type
	switch {
	case family == listing || c.Distinct && (family == earliest || family == latest):
		return replayed(c, "collect", timedValues())
	case family == earliest:
		return replayed(c, "least", timedValues())
	case family == latest:
		return replayed(c, "greatest", timedValues())
	case family == approxCounting:
		return counted("approx_distinct_count", keys(input).feed)
	case family == counting && c.Distinct:
		return counted("distinct_count", keys(input).feed)
	case c.Distinct:
		return replayed(c, "distinct_count", keys(input))
	case family == counting:
		return counted("count", func(parts []windowing.Value, _ expr.Value, _ int64, _ []byte) error {
			parts[0] = windowing.Present()
			return nil
		})
	case family == ranking:
		return sketched(c.rank(), input)
	case family != least && family != greatest:
		return summed(newSums(c))
	}
	ofNumbers, ofBytes := "min", "least"
	if family == greatest {
		ofNumbers, ofBytes = "max", "greatest"
	}
	if input.IsExact() || input.IsTimestamp() && input.Precision <= 3 {
		return extremeNumber(ofNumbers, input)
	}
	return replayed(c, ofBytes, keys(input))
}

func (x exact) decimal() windowing.Decimal {
	if x.units.IsWide() {
		return windowing.NewBigDecimal(x.units.Units(), x.scale)
	}
	return windowing.NewDecimal(x.units.Int(), x.scale)
}

// exactAt has NULL units if the part had no values.
func exactAt(result *windowing.Result, part int) exact {
	number := result.Number(part)
	if units, scale, ok := number.Units(); ok {
		return exact{expr.IntValue(units), scale}
	}
	if number.IsNull() {
		return exact{}
	}
	units, scale := number.BigUnits()
	return exact{expr.UnitsValue(units), scale}
}

func counted(part string, feed func([]windowing.Value, expr.Value, int64, []byte) error) Windowed {
	return Windowed{partsOf(part), feed, func(result *windowing.Result, first int) (expr.Value, error) {
		return expr.IntValue(exactAt(result, first).units.Int()), nil
	}}
}

// extremeNumber keeps timestamps as milliseconds, which are short enough for windowing's quickest form.
func extremeNumber(part string, input expr.Type) Windowed {
	digits, scale := 0, input.Scale
	if input.IsTimestamp() {
		digits = 6
	}
	return Windowed{
		partsOf(part),
		func(parts []windowing.Value, v expr.Value, _ int64, _ []byte) error {
			parts[0] = windowing.Number(exact{expr.Rescale(v, -digits), scale}.decimal())
			return nil
		},
		func(result *windowing.Result, first int) (expr.Value, error) {
			x := exactAt(result, first)
			if x.units.IsNull() {
				return expr.Value{}, nil
			}
			return expr.Rescale(x.units, digits+scale-x.scale), nil
		},
	}
}

func sketched(rank float64, input expr.Type) Windowed {
	return Windowed{
		[]windowing.Aggregate{{Type: "quantile", Quantile: rank}},
		func(parts []windowing.Value, v expr.Value, _ int64, _ []byte) error {
			if above, below := beyond(v, &input); above || below {
				return errors.New("APPROX_PERCENTILE takes only finite numbers")
			}
			parts[0] = windowing.Number(exactOf(v, &input).decimal())
			return nil
		},
		func(result *windowing.Result, first int) (expr.Value, error) {
			if number := result.Number(first); !number.IsNull() {
				return expr.FloatValue(number.Float64()), nil
			}
			return expr.Value{}, nil
		},
	}
}

// summed has the sum as its first part, and then those of the others that its function needs.
func summed(s *sums) Windowed {
	names := []string{"sum"}
	addPart := func(isNeeded bool, name string) int {
		if !isNeeded {
			return 0
		}
		names = append(names, name)
		return len(names) - 1
	}
	isFloat := s.input.IsApproximate()
	count, squares := addPart(s.family != summing || isFloat, "count"), addPart(s.family == spreading, "sum")
	aboveCount, belowCount := addPart(isFloat, "count"), addPart(isFloat, "count")
	feed := func(parts []windowing.Value, v expr.Value, _ int64, _ []byte) error {
		if count != 0 {
			parts[count] = windowing.Present()
		}
		above, below := beyond(v, &s.input)
		if above {
			parts[aboveCount] = windowing.Present()
		}
		if below {
			parts[belowCount] = windowing.Present()
		}
		if above || below {
			return nil
		}
		x := exactOf(v, &s.input)
		parts[0] = windowing.Number(x.decimal())
		if squares != 0 {
			parts[squares] = windowing.Number(x.times(x).decimal())
		}
		return nil
	}
	return Windowed{partsOf(names...), feed, func(result *windowing.Result, first int) (expr.Value, error) {
		s.sum, s.count = exactAt(result, first), 1
		if count != 0 {
			s.count = exactAt(result, first+count).units.Int()
		} else if s.sum.units.IsNull() {
			s.count = 0
		}
		if squares != 0 {
			s.squares = exactAt(result, first+squares)
		}
		if isFloat {
			s.above, s.below = exactAt(result, first+aboveCount).units.Int(), exactAt(result, first+belowCount).units.Int()
		}
		return s.Result()
	}}
}

// encoding turns values into bytes that a part keeps, and back.
type encoding struct {
	feed   func(parts []windowing.Value, v expr.Value, time int64, order []byte) error
	decode func(element string) expr.Value
}

// keys sort as their values do.
func keys(t expr.Type) encoding {
	var buffer []byte
	return encoding{
		func(parts []windowing.Value, v expr.Value, _ int64, _ []byte) error {
			buffer = t.AppendKey(buffer[:0], v)
			parts[0] = windowing.JSON(buffer)
			return nil
		},
		func(element string) expr.Value {
			v, _, _ := t.ReadKey(element)
			return v
		},
	}
}

// timedValues sort by their rows' time and order, which unlike arrival do not depend on how tables interleave.
func timedValues() encoding {
	var buffer []byte
	timeType, orderType := expr.Of(expr.BigInt), expr.Of(expr.String)
	return encoding{
		func(parts []windowing.Value, v expr.Value, time int64, order []byte) error {
			buffer = orderType.AppendKey(expr.AppendIntKey(buffer[:0], time), expr.BorrowText(order))
			buffer = expr.AppendStored(buffer, []expr.Value{v})
			parts[0] = windowing.JSON(buffer)
			return nil
		},
		func(element string) expr.Value {
			_, element, _ = timeType.ReadKey(element)
			_, element, _ = orderType.ReadKey(element)
			return expr.TextValue(element).Part(0)
		},
	}
}

// replayed keeps values in one part, and gives them in order to an Accumulator when the window fires.
func replayed(c *Call, part string, encoded encoding) Windowed {
	newAccumulator := c.Accumulators(false)
	var elements []string
	return Windowed{partsOf(part), encoded.feed, func(result *windowing.Result, first int) (expr.Value, error) {
		for element := range result.Elements(first) {
			elements = append(elements, element)
		}
		slices.Sort(elements)
		accumulator := newAccumulator()
		for _, element := range elements {
			accumulator.Add(encoded.decode(element))
		}
		elements = slices.Delete(elements, 0, len(elements))
		return accumulator.Result()
	}}
}
