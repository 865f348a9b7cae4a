package expr

import (
	"errors"
	"fmt"
	"math"
)

func arithmeticFunctions() []function {
	return []function{
		{"+", "x|x", "a + b", "The sum of two numbers, or a time plus an interval.", bindPlus},
		{"-", "x|x", "a - b; -a", "The difference, a time less an interval, or the negative.", bindMinus},
		{"*", "xx", "a * b", "The product of two numbers, or of an interval and a number.", bindTimes},
		{"/", "xn", "a / b", "The quotient. That of integers is truncated, and that of decimals has a scale of at least 6.", bindDivide},
		{"%,MOD", "nn", "a % b; MOD(a, b)", "The remainder, with the sign of `a`.", bindRemainder},
	}
}

var errDivisionByZero = errors.New("division by zero: to get NULL instead, divide by NULLIF(x, 0)")

// arithmetic is how an operator works on each sort of number.
type arithmetic struct {
	onInts   func(a, b int64) (result int64, ok bool)
	onFloats func(a, b float64) float64
	// onDecimals gives the result's type, and a function of the units.
	onDecimals func(a, b Type) (Type, func(a, b Value) Value)
	divides    bool
}

func (c *call) bindArithmetic(op arithmetic) (*Expr, error) {
	for i, arg := range c.args {
		if arg.Type.Kind == Null {
			c.args[i] = Constant(Value{}, Of(Int))
		}
	}
	left, right := c.args[0].Type, c.args[1].Type
	switch {
	case !left.IsNumeric() || !right.IsNumeric():
		return c.mismatch()
	case left.IsApproximate() || right.IsApproximate():
		t, _ := c.unify(c.args)
		return c.gives(t, dyadic(func(a, b Value) (Value, error) { return FloatOfKind(op.onFloats(a.Float(), b.Float()), t.Kind), nil }))
	case left.IsInteger() && right.IsInteger():
		kind := max(left.Kind, right.Kind)
		return c.gives(Of(kind), dyadic(func(a, b Value) (Value, error) {
			if op.divides && b.number == 0 {
				return Value{}, errDivisionByZero
			}
			if n, ok := op.onInts(a.number, b.number); ok && FitsInteger(IntValue(n), kind) {
				return IntValue(n), nil
			}
			return Value{}, fmt.Errorf("%d %s %d is out of the range of %s: CAST one side to a wider type", a.number, c.name, b.number, kind)
		}))
	}
	t, onUnits := op.onDecimals(left.asDecimal(), right.asDecimal())
	return c.gives(t, dyadic(func(a, b Value) (Value, error) {
		if op.divides && b.number == 0 {
			return Value{}, errDivisionByZero
		}
		return FitPrecision(onUnits(a, b), t.Precision), nil
	}))
}

// boundedDecimal gives up digits after the point, but not the first six, to stay within MaxPrecision.
func boundedDecimal(precision, scale int) Type {
	if precision <= MaxPrecision {
		return DecimalOf(precision, scale)
	}
	return DecimalOf(MaxPrecision, max(MaxPrecision-(precision-scale), min(scale, 6)))
}

// aligned applies a function to units of one scale, and rounds its result to a type's.
func aligned(left, right, result Type, f func(a, b Value) Value) (Type, func(a, b Value) Value) {
	scale := max(left.Scale, right.Scale)
	leftDigits, rightDigits, resultDigits := scale-left.Scale, scale-right.Scale, result.Scale-scale
	return result, func(a, b Value) Value {
		return Rescale(f(Rescale(a, leftDigits), Rescale(b, rightDigits)), resultDigits)
	}
}

func sumType(a, b Type) Type {
	scale := max(a.Scale, b.Scale)
	return boundedDecimal(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale+1, scale)
}

func bindPlus(c *call) (*Expr, error) {
	switch {
	case len(c.args) == 1 && (c.args[0].Type.IsNumeric() || c.args[0].Type.isInterval()):
		return c.args[0], nil
	case len(c.args) == 1:
		return c.mismatch()
	case c.args[1].Type.isInterval():
		return c.bindShift(1)
	case c.args[0].Type.isInterval():
		c.args[0], c.args[1] = c.args[1], c.args[0]
		return c.bindShift(1)
	case c.args[0].Type.Kind == String || c.args[1].Type.Kind == String:
		return nil, errors.New("+ cannot take a string: join strings with ||, or CAST this one to a number")
	case c.args[0].Type.hasDate():
		return nil, errors.New("only an interval can be added to a time: write t + INTERVAL '1' HOUR")
	}
	return c.bindArithmetic(arithmetic{
		onInts: addInts, onFloats: func(a, b float64) float64 { return a + b },
		onDecimals: func(a, b Type) (Type, func(a, b Value) Value) { return aligned(a, b, sumType(a, b), AddUnits) },
	})
}

func bindMinus(c *call) (*Expr, error) {
	switch {
	case len(c.args) == 1:
		return c.bindSignChange(func(float64) bool { return true })
	case c.args[1].Type.isInterval():
		return c.bindShift(-1)
	case c.args[0].Type.hasDate():
		return nil, errors.New("only an interval can be taken from a time: write t - INTERVAL '1' HOUR, or TIMESTAMPDIFF(SECOND, earlier, later)")
	}
	return c.bindArithmetic(arithmetic{
		onInts: subtractInts, onFloats: func(a, b float64) float64 { return a - b },
		onDecimals: func(a, b Type) (Type, func(a, b Value) Value) {
			return aligned(a, b, sumType(a, b), func(a, b Value) Value { return AddUnits(a, negateUnits(b)) })
		},
	})
}

// bindSignChange negates the values whose signs, given as floats, pass a test.
func (c *call) bindSignChange(negates func(sign float64) bool) (*Expr, error) {
	t := c.args[0].Type
	if !t.IsNumeric() && !t.isInterval() {
		return c.mismatch()
	}
	return c.gives(t, unary(func(v Value) (Value, error) {
		switch {
		case !negates(float64(v.number)): // A float's bits have its sign.
			return v, nil
		case t.IsApproximate():
			return FloatValue(-v.Float()), nil
		}
		return t.checkRange(negateUnits(v))
	}))
}

// checkRange takes the units of an exact number or an interval.
func (t *Type) checkRange(v Value) (Value, error) {
	switch {
	case t.Kind == Decimal:
		return FitPrecision(v, t.Precision), nil
	case v.IsWide() || t.IsInteger() && !FitsInteger(v, t.Kind):
		return Value{}, fmt.Errorf("%s is out of the range of %s", v.Units(), t)
	}
	return v, nil
}

func bindTimes(c *call) (*Expr, error) {
	if c.args[1].Type.isInterval() {
		c.args[0], c.args[1] = c.args[1], c.args[0]
	}
	if t, factor := c.args[0].Type, c.args[1].Type; t.isInterval() && factor.IsExact() {
		return c.gives(t, dyadic(func(a, b Value) (Value, error) { return t.checkRange(truncateUnits(MultiplyUnits(a, b), factor.Scale)) }))
	}
	return c.bindArithmetic(arithmetic{
		onInts: multiplyInts, onFloats: func(a, b float64) float64 { return a * b },
		onDecimals: func(a, b Type) (Type, func(a, b Value) Value) {
			t := boundedDecimal(a.Precision+b.Precision+1, a.Scale+b.Scale)
			digits := t.Scale - a.Scale - b.Scale
			return t, func(a, b Value) Value { return Rescale(MultiplyUnits(a, b), digits) }
		},
	})
}

func bindDivide(c *call) (*Expr, error) {
	if t, divisor := c.args[0].Type, c.args[1].Type; t.isInterval() && divisor.IsExact() {
		return c.gives(t, dyadic(func(a, b Value) (Value, error) {
			if b.number == 0 {
				return Value{}, errDivisionByZero
			}
			return t.checkRange(QuotientUnits(Rescale(a, divisor.Scale), b))
		}))
	}
	return c.bindArithmetic(arithmetic{
		onInts:   func(a, b int64) (int64, bool) { return a / b, a != math.MinInt64 || b != -1 },
		onFloats: func(a, b float64) float64 { return a / b },
		onDecimals: func(a, b Type) (Type, func(a, b Value) Value) {
			scale := max(6, a.Scale+b.Precision+1)
			t := boundedDecimal(a.Precision-a.Scale+b.Scale+scale, scale)
			digits := t.Scale - a.Scale + b.Scale
			return t, func(a, b Value) Value { return DivideUnits(a, b, digits) }
		},
		divides: true,
	})
}

// bindRemainder gives whole numbers the type of the divisor, as Flink does.
func bindRemainder(c *call) (*Expr, error) {
	divisor := c.args[1].Type
	remainder, err := c.bindArithmetic(arithmetic{
		onInts: func(a, b int64) (int64, bool) { return a % b, true }, onFloats: math.Mod,
		onDecimals: func(a, b Type) (Type, func(a, b Value) Value) {
			scale := max(a.Scale, b.Scale)
			if scale == 0 {
				return aligned(a, b, b, remainderUnits)
			}
			return aligned(a, b, boundedDecimal(min(a.Precision-a.Scale, b.Precision-b.Scale)+scale, scale), remainderUnits)
		},
		divides: true,
	})
	if err != nil || !divisor.IsInteger() || !remainder.Type.IsExact() || remainder.Type.Scale > 0 {
		return remainder, err
	}
	return c.Cast(remainder, divisor)
}

// bindShift adds an interval, times a sign, to a time or to another interval.
func (c *call) bindShift(sign int64) (*Expr, error) {
	t, by := c.args[0].Type, c.args[1].Type.Kind
	var shift func(from, length int64) (Value, error)
	switch {
	case t.Kind == by:
		shift = func(from, length int64) (Value, error) {
			return t.checkRange(AddUnits(IntValue(from), IntValue(length)))
		}
	case t.Kind == Time && by == Interval:
		shift = func(from, length int64) (Value, error) { return IntValue(floorMod(from+length%day, day)), nil }
	case t.Kind == Date && by == Interval:
		shift = func(from, length int64) (Value, error) { return dateValue(from + length/day) }
	case t.Kind == Date:
		shift = func(from, months int64) (Value, error) { return dateValue(addMonths(from, months)) }
	case t.IsTimestamp() && by == Interval:
		// Flink keeps milliseconds even in a TIMESTAMP(0).
		t.Precision = max(t.Precision, min(3, c.fractionDigits()))
		shift = func(from, length int64) (Value, error) {
			sum, ok := addInts(from, length)
			return timestampValue(truncateTime(sum, t.Precision), ok)
		}
	case t.IsTimestamp():
		// As in Flink, an instant moves by the months of UTC.
		shift = func(from, months int64) (Value, error) {
			return timestampOn(addMonths(floorDiv(from, day), months), floorMod(from, day))
		}
	default:
		return c.mismatch()
	}
	return c.gives(t, dyadic(func(a, b Value) (Value, error) { return shift(a.number, sign*b.number) }))
}

// fractionDigits is zero if the interval is known to be whole seconds.
func (c *call) fractionDigits() int {
	if interval := c.args[1]; interval.IsConstant() && interval.Value.number%second == 0 {
		return 0
	}
	return 9
}
