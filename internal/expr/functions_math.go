package expr

import (
	"cmp"
	"math"
)

func mathFunctions() []function {
	return []function{
		{"ABS", "x", "ABS(x)", "The absolute value.", func(c *call) (*Expr, error) { return c.bindSignChange(math.Signbit) }},
		{"SIGN", "n", "SIGN(x)", "−1, 0 or 1, of the type of `x`.", bindSign},
		{"ROUND", "n|i", "ROUND(x [, digits])", "Rounded to a whole number, or to so many digits after the point. Halves go away from zero.", rounding(roundUnits)},
		{"TRUNCATE", "n|i", "TRUNCATE(x [, digits])", "As `ROUND`, but toward zero.", rounding(truncateUnits)},
		{"FLOOR", "x|k", "FLOOR(x); FLOOR(t TO unit)", "Rounded down to a whole number, or to the start of a unit of time.", wholePart(-1, math.Floor)},
		{"CEIL,CEILING", "x|k", "CEIL(x); CEIL(t TO unit)", "Rounded up in the same way.", wholePart(1, math.Ceil)},
		{"POWER,POW", "ff", "POWER(x, y)", "`x` to the power `y`. This and those below give a `DOUBLE`.", ofTwoFloats(math.Pow)},
		{"SQRT", "f", "SQRT(x)", "The square root.", ofFloat(math.Sqrt)},
		{"EXP", "f", "EXP(x)", "e to the power `x`.", ofFloat(math.Exp)},
		{"LN", "f", "LN(x)", "The natural logarithm.", ofFloat(math.Log)},
		{"LOG", "f|f", "LOG([base,] x)", "The logarithm to a base, or the natural one.", bindLog},
		{"LOG2", "f", "LOG2(x)", "The logarithm to base 2.", ofFloat(func(x float64) float64 { return math.Log(x) / math.Ln2 })},
		{"LOG10", "f", "LOG10(x)", "The logarithm to base 10.", ofFloat(log10)},
		{"SIN", "f", "SIN(x)", "The sine of an angle in radians.", ofFloat(math.Sin)},
		{"COS", "f", "COS(x)", "The cosine.", ofFloat(math.Cos)},
		{"TAN", "f", "TAN(x)", "The tangent.", ofFloat(math.Tan)},
		{"COT", "f", "COT(x)", "The cotangent.", ofFloat(func(x float64) float64 { return 1 / math.Tan(x) })},
		{"ASIN", "f", "ASIN(x)", "The arc sine.", ofFloat(math.Asin)},
		{"ACOS", "f", "ACOS(x)", "The arc cosine.", ofFloat(math.Acos)},
		{"ATAN", "f", "ATAN(x)", "The arc tangent.", ofFloat(math.Atan)},
		{"ATAN2", "ff", "ATAN2(y, x)", "The angle of a point.", ofTwoFloats(math.Atan2)},
		{"SINH", "f", "SINH(x)", "The hyperbolic sine.", ofFloat(math.Sinh)},
		{"COSH", "f", "COSH(x)", "The hyperbolic cosine.", ofFloat(math.Cosh)},
		{"TANH", "f", "TANH(x)", "The hyperbolic tangent.", ofFloat(math.Tanh)},
		{"DEGREES", "f", "DEGREES(x)", "Radians as degrees.", ofFloat(func(x float64) float64 { return x * (180 / math.Pi) })},
		{"RADIANS", "f", "RADIANS(x)", "Degrees as radians.", ofFloat(func(x float64) float64 { return x * (math.Pi / 180) })},
		{"PI", "", "PI()", "π.", floatConstant(math.Pi)},
		{"E", "", "E()", "e.", floatConstant(math.E)},
	}
}

func ofFloat(f func(float64) float64) func(*call) (*Expr, error) {
	return returns(Double, unary(func(v Value) (Value, error) { return FloatValue(f(v.Float())), nil }))
}

func ofTwoFloats(f func(a, b float64) float64) func(*call) (*Expr, error) {
	return returns(Double, dyadic(func(a, b Value) (Value, error) { return FloatValue(f(a.Float(), b.Float())), nil }))
}

func floatConstant(f float64) func(*call) (*Expr, error) {
	return func(*call) (*Expr, error) { return Constant(FloatValue(f), Of(Double)), nil }
}

// log10 is exact for powers of ten, where math.Log10(1000) is a hair under 3 and so has the wrong FLOOR.
func log10(x float64) float64 {
	estimate := math.Log10(x)
	if nearest := math.Round(estimate); isFinite(nearest) && math.Pow10(int(nearest)) == x {
		return nearest
	}
	return estimate
}

func bindLog(c *call) (*Expr, error) {
	if len(c.args) == 1 {
		return c.Call("LN", c.args[0])
	}
	return ofTwoFloats(func(base, x float64) float64 { return math.Log(x) / math.Log(base) })(c)
}

func bindSign(c *call) (*Expr, error) {
	t := c.args[0].Type
	return c.gives(t, unary(func(v Value) (Value, error) {
		switch {
		case !t.IsApproximate():
			return t.checkRange(Rescale(IntValue(int64(cmp.Compare(v.number, 0))), t.Scale))
		case v.Float() == 0 || math.IsNaN(v.Float()):
			return v, nil
		}
		return FloatValue(math.Copysign(1, v.Float())), nil
	}))
}

func roundUnits(v Value, digits int) Value { return Rescale(v, -digits) }

// rounding takes a function that drops so many digits of some units. A float is
// rounded as the decimal that spells it, so that ROUND(2.675e0, 2) is 2.68.
func rounding(drop func(units Value, digits int) Value) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		c.orDefault(1, intLiteral(0))
		from, t := c.args[0].Type, c.args[0].Type
		if digits := c.args[1]; t.Kind == Decimal && digits.IsConstant() && digits.Value.number < int64(t.Scale) {
			scale := int(max(digits.Value.number, 0))
			t = DecimalOf(min(t.Precision-t.Scale+scale+1, MaxPrecision), scale)
		}
		round := func(units Value, scale int, digits int64) Value {
			dropped := max(scale-int(max(min(digits, maxNumberLength), -maxNumberLength)), 0)
			return Rescale(drop(units, dropped), dropped)
		}
		return c.gives(t, dyadic(func(v, digits Value) (Value, error) {
			switch {
			case t.IsExact():
				return t.checkRange(Rescale(round(v, from.Scale, digits.number), t.Scale-from.Scale))
			case !isFinite(v.Float()):
				return v, nil
			}
			units, scale := FloatToUnits(v.Float())
			return FloatOfKind(UnitsToFloat(round(units, scale, digits.number), scale), t.Kind), nil
		}))
	}
}

// wholePart rounds toward a direction, which is −1 or 1.
func wholePart(direction int64, onFloat func(float64) float64) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		t := c.args[0].Type
		switch {
		case len(c.args) == 2:
			return c.bindTimeRounding(direction)
		case !t.IsNumeric():
			return c.mismatch()
		case t.IsApproximate():
			return c.gives(t, unary(func(v Value) (Value, error) { return FloatValue(onFloat(v.Float())), nil }))
		}
		return c.gives(Type{Kind: t.Kind, Precision: t.Precision}, unary(func(v Value) (Value, error) {
			whole := truncateUnits(v, t.Scale)
			if compareUnits(v, Rescale(whole, t.Scale)) == int(direction) {
				return AddUnits(whole, IntValue(direction)), nil
			}
			return whole, nil
		}))
	}
}
