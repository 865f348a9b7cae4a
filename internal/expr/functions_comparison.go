package expr

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

func comparisonFunctions() []function {
	return []function{
		{"=", "xx", "a = b", "Whether two values are equal. Like every comparison, it is NULL if either is.", comparison(false, true, false)},
		{"<>,!=", "xx", "a <> b; a != b", "Whether they differ.", comparison(true, false, true)},
		{"<", "xx", "a < b", "Whether `a` is less. Strings go by their code points.", comparison(true, false, false)},
		{"<=", "xx", "a <= b", "Whether `a` is less or equal.", comparison(true, true, false)},
		{">", "xx", "a > b", "Whether `a` is greater.", comparison(false, false, true)},
		{">=", "xx", "a >= b", "Whether `a` is greater or equal.", comparison(false, true, true)},
		{"BETWEEN", "xxx", "x [NOT] BETWEEN low AND high", "`x >= low AND x <= high`.", bindBetween},
		{"IN", "xx*", "x [NOT] IN (a, b, …)", "`x = a OR x = b OR …`.", bindIn},
		{"IS DISTINCT FROM", "xx", "a IS DISTINCT FROM b", "`a <> b`, with NULL as a value like any other.", distinctness(true)},
		{"IS NOT DISTINCT FROM", "xx", "a IS NOT DISTINCT FROM b", "`a = b`, with NULL as a value like any other.", distinctness(false)},
		{"IS NULL,IS UNKNOWN", "x", "x IS NULL", "Whether `x` is NULL.", isExactly(Value{}, true)},
		{"IS NOT NULL,IS NOT UNKNOWN", "x", "x IS NOT NULL", "Whether `x` has a value.", isExactly(Value{}, false)},
		{"IS TRUE", "b", "x IS TRUE", "FALSE for FALSE and NULL.", isExactly(BoolValue(true), true)},
		{"IS NOT TRUE", "b", "x IS NOT TRUE", "TRUE for FALSE and NULL.", isExactly(BoolValue(true), false)},
		{"IS FALSE", "b", "x IS FALSE", "FALSE for TRUE and NULL.", isExactly(BoolValue(false), true)},
		{"IS NOT FALSE", "b", "x IS NOT FALSE", "TRUE for TRUE and NULL.", isExactly(BoolValue(false), false)},
		{"AND", "b*", "a AND b", "FALSE if either is, and otherwise NULL if either is.", returns(Boolean, connective(false))},
		{"OR", "b*", "a OR b", "TRUE if either is, and otherwise NULL if either is.", returns(Boolean, connective(true))},
		{"NOT", "b", "NOT x", "The opposite, or NULL.", returns(Boolean, unary(func(v Value) (Value, error) { return BoolValue(!v.Bool()), nil }))},
	}
}

// comparator orders values that are not NULL. It gives −1, 0 or 1, and is safe for concurrent use.
type comparator func(a, b Value) int

// Comparator orders values of the type that are not NULL, as their keys are ordered.
func (t Type) Comparator() func(a, b Value) int { return comparatorOf(t, t) }

// comparatorOf takes two types of one kind, or two exact ones.
func comparatorOf(left, right Type) comparator {
	switch {
	case left.Kind == String:
		return func(a, b Value) int { return strings.Compare(a.text, b.text) }
	case left.IsApproximate():
		return func(a, b Value) int { return cmp.Compare(orderedBits(a), orderedBits(b)) }
	case left.isComposite():
		return func(a, b Value) int { return bytes.Compare(left.AppendKey(nil, a), left.AppendKey(nil, b)) }
	case left.Scale == right.Scale:
		return compareUnits
	}
	scale := max(left.Scale, right.Scale)
	leftDigits, rightDigits := scale-left.Scale, scale-right.Scale
	return func(a, b Value) int { return compareUnits(Rescale(a, leftDigits), Rescale(b, rightDigits)) }
}

// makeComparable casts a call's two arguments as far as comparatorOf needs.
func (c *call) makeComparable() error {
	for i, arg := range c.args {
		other := c.args[1-i].Type
		// As in Flink, a string beside a time is read as one. A constant may also stand for a number or a boolean.
		isTime := other.hasDate() || other.Kind == Time
		if arg.Type.Kind != String || !isTime && (!arg.IsConstant() || !other.IsNumeric() && other.Kind != Boolean) {
			continue
		}
		if isTime && other.Kind != Date {
			other.Precision = 9
		} else if other.IsExact() {
			other = DecimalOf(MaxPrecision, 18)
		}
		c.args[i] = c.widened(arg, other)
		if arg.IsConstant() && !c.args[i].IsConstant() {
			_, err := c.args[i].Compile()(nil)
			return err
		}
	}
	left, right := c.args[0].Type, c.args[1].Type
	if left.IsExact() && right.IsExact() || left.Kind == right.Kind && !left.isComposite() {
		return nil
	}
	_, err := c.unify(c.args)
	return err
}

func comparison(ifLess, ifEqual, ifGreater bool) func(*call) (*Expr, error) {
	answers := [3]Value{BoolValue(ifLess), BoolValue(ifEqual), BoolValue(ifGreater)}
	return func(c *call) (*Expr, error) {
		if err := c.makeComparable(); err != nil {
			return nil, err
		}
		compare := comparatorOf(c.args[0].Type, c.args[1].Type)
		answer := func(a, b Value) (Value, error) { return answers[compare(a, b)+1], nil }
		switch t := c.args[0].Type; {
		case t.Kind == String && ifLess == ifGreater:
			answer = func(a, b Value) (Value, error) { return BoolValue((a.text == b.text) == ifEqual), nil }
		case t.IsApproximate():
			answer = func(a, b Value) (Value, error) {
				x, y := a.Float(), b.Float()
				if ifLess && ifGreater {
					return BoolValue(x != y), nil // NaN differs from everything, and is neither less nor greater.
				}
				return BoolValue(ifLess && x < y || ifEqual && x == y || ifGreater && x > y), nil
			}
		}
		return c.gives(Of(Boolean), dyadic(answer))
	}
}

func bindBetween(c *call) (*Expr, error) {
	above, err := c.Call(">=", c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	below, err := c.Call("<=", c.args[0], c.args[2])
	if err != nil {
		return nil, err
	}
	return c.Call("AND", above, below)
}

func bindIn(c *call) (*Expr, error) {
	subject, choices := c.args[0], c.args[1:]
	isSpeltAlike := func(choice *Expr) bool {
		a, b := subject.Type, choice.Type
		return choice.IsConstant() && choice.Value.present && (a.Kind == String && b.Kind == String || a.IsInteger() && b.IsInteger())
	}
	const longestScan = 4
	if len(choices) > longestScan && !slices.ContainsFunc(choices, func(e *Expr) bool { return !isSpeltAlike(e) }) {
		set := map[Value]bool{}
		for _, choice := range choices {
			set[choice.Value] = true
		}
		return c.gives(Of(Boolean), unary(func(v Value) (Value, error) { return BoolValue(set[v]), nil }))
	}
	tests := make([]*Expr, len(choices))
	for i, choice := range choices {
		test, err := c.Call("=", subject, choice)
		if err != nil {
			return nil, err
		}
		tests[i] = test
	}
	return c.Call("OR", tests...)
}

func distinctness(wanted bool) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		if err := c.makeComparable(); err != nil {
			return nil, err
		}
		compare := comparatorOf(c.args[0].Type, c.args[1].Type)
		return c.gives(Of(Boolean), nullable(func(v []Value) (Value, error) {
			differ := v[0].present != v[1].present || v[0].present && compare(v[0], v[1]) != 0
			return BoolValue(differ == wanted), nil
		}))
	}
}

func isExactly(model Value, wanted bool) func(*call) (*Expr, error) {
	return returns(Boolean, nullable(func(v []Value) (Value, error) { return BoolValue((v[0] == model) == wanted), nil }))
}

// connective stops at the first argument that is decisive, so that an earlier one can guard a later one against failing.
func connective(decisive bool) compiler {
	return func(args []Eval) Eval {
		return func(row []Value) (Value, error) {
			answer := BoolValue(!decisive)
			for _, arg := range args {
				v, err := arg(row)
				if err != nil || v.present && v.Bool() == decisive {
					return v, err
				}
				if !v.present {
					answer = v
				}
			}
			return answer, nil
		}
	}
}
