package expr_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/expr"
)

// extremes are arguments on which a function is most likely to panic or overflow.
func extremes() (constants []*expr.Expr) {
	add := func(t expr.Type, values []expr.Value) {
		for _, v := range values {
			constants = append(constants, expr.Constant(v, t))
		}
	}
	for _, c := range ascending {
		add(c.Type, c.values)
	}
	add(expr.Of(expr.Null), []expr.Value{null})
	add(expr.Of(expr.Boolean), each(expr.BoolValue, true, false))
	add(expr.Of(expr.TinyInt), each(expr.IntValue, -128, 0, 3))
	add(expr.DecimalOf(38, 38), each(units, "1", "-99999999999999999999999999999999999999"))
	add(text, each(expr.TextValue, "MONTH", "WEEK", "SECOND", "$.a[0]", `{"a":[1]}`, "yyyy-MM-dd a X", "2024-02-29", "(a)|%", "UTC"))
	add(expr.Of(expr.Date), each(expr.IntValue, -719528, 0, 2932896))
	add(expr.Of(expr.Time), each(expr.IntValue, 0, 86399e9))
	add(expr.Of(expr.Timestamp), each(expr.IntValue, -9e18, -1e6, 9e18))
	add(expr.Of(expr.TimestampLTZ), each(expr.IntValue, -9e18, 9e18))
	add(expr.Of(expr.Interval), each(expr.IntValue, math.MinInt64, 1, math.MaxInt64))
	add(expr.Of(expr.Months), each(expr.IntValue, math.MinInt32, 1))
	add(expr.MapOf(text, bigint), each(expr.CompositeValue, nil, []expr.Value{expr.TextValue("a"), null}))
	return constants
}

func TestEveryFunctionGivesAValueOrAnErrorForAnyArguments(t *testing.T) {
	random, choices := rand.New(rand.NewPCG(1, 2)), extremes()
	zone, err := expr.LoadZone("America/New_York")
	require.NoError(t, err)
	b := expr.Builder{Zone: zone}
	check := func(e *expr.Expr, row []expr.Value) {
		v, err := e.Compile()(row)
		if err != nil && !v.IsNull() || !json.Valid(e.Type.AppendJSON(nil, v)) {
			require.Fail(t, "a value beside an error, or one that is not JSON", "%s", e)
		}
	}
	for _, name := range expr.FunctionNames() {
		for range 1500 {
			args, row := make([]*expr.Expr, random.IntN(4)), make([]expr.Value, 4)
			for i := range args {
				args[i] = choices[random.IntN(len(choices))]
				if random.IntN(2) == 0 {
					args[i], row[i] = expr.Column(i, args[i].Type), args[i].Value
				}
			}
			if e, err := b.Call(name, args...); err == nil {
				check(e, row)
			}
		}
	}
	for _, from := range choices {
		for _, to := range choices {
			if e, err := b.Cast(from, to.Type); err == nil {
				check(e, nil)
			}
		}
	}
}

func TestCommonExpressionsAllocateNothingForARow(t *testing.T) {
	must := func(e *expr.Expr, err error) *expr.Expr {
		require.NoError(t, err)
		return e
	}
	call := func(name string, args ...*expr.Expr) *expr.Expr { return must(expr.Builder{}.Call(name, args...)) }
	page, amount, ts := expr.Column(0, text), expr.Column(1, expr.DecimalOf(10, 2)), expr.Column(2, expr.Of(expr.Timestamp))
	row := []expr.Value{expr.TextValue("/products/7"), expr.IntValue(1999), expr.IntValue(17e17)}
	rate, word := must(expr.NumberLiteral("1.2")), expr.StringLiteral
	out := make([]byte, 0, 100)
	for _, e := range []*expr.Expr{
		call("ROUND", call("/", call("*", amount, rate), call("NULLIF", amount, rate))),
		call("AND", call("LIKE", page, word("/products/%")), call("BETWEEN", amount, rate, amount), call("IN", page, word("a"), word("b"))),
		call("CASE", call("IS NULL", page), word("none"), call("CONCAT", call("UPPER", page), amount)),
		call("COALESCE", call("SPLIT_INDEX", page, word("/"), must(expr.NumberLiteral("2"))), page),
		call("DATE_FORMAT", call("+", ts, must(expr.IntervalLiteral("1", "MONTH", ""))), word("yyyy-MM-dd")),
		call("FLOOR", ts, word("HOUR")),
		call("JSON_VALUE", call("JSON_ARRAY", page), word("$[0]")),
		must(expr.Builder{}.Cast(amount, expr.Of(expr.Double))),
	} {
		eval := e.Compile()
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			v, _ := eval(row)
			out = e.Type.AppendJSON(e.Type.AppendKey(out[:0], v), v)
		}), "%s", e)
	}
}
