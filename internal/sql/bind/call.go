package bind

import (
	"errors"
	"slices"
	"strings"

	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

var clockFunctions = strings.Fields("PROCTIME NOW CURRENT_TIMESTAMP CURRENT_DATE CURRENT_TIME LOCALTIME LOCALTIMESTAMP CURRENT_ROW_TIMESTAMP CURRENT_WATERMARK RAND RAND_INTEGER UUID")

func readsClock(n *syntax.Node) *syntax.Error {
	name := strings.ToUpper(n.Text)
	isCall := n.Kind == syntax.Call || n.Kind == syntax.Reference && (strings.HasPrefix(name, "CURRENT_") || strings.HasPrefix(name, "LOCAL"))
	if !isCall || !slices.Contains(clockFunctions, name) {
		return nil
	}
	return syntax.Errorf(n.Pos, "%s is not supported, since the same events must always give the same results", name).
		WithFix("Use a column of the event, such as its time with a WATERMARK. A mapping before event_sql can add one.")
}

func isAggregate(n *syntax.Node) bool {
	return n.Kind == syntax.Call && slices.Contains(aggregate.Names(), n.Text)
}

func (s *scope) call(n *syntax.Node) *expr.Expr {
	switch {
	case n.Over != nil:
		return s.over(n)
	case isAggregate(n):
		return s.aggregate(n)
	case isGroupWindowBound(n) || isGroupWindow(n):
		return s.groupWindowBound(n)
	case readsClock(n) != nil:
		panic(readsClock(n))
	}
	args := make([]*expr.Expr, len(n.Args))
	for i, arg := range n.Args {
		args[i] = s.term(arg)
	}
	if n.Text == "JSON_VALUE" && len(args) == 2 {
		return s.jsonValue(n, args[0], args[1])
	}
	value, err := s.build.Call(n.Text, args...)
	if errors.Is(err, expr.ErrUnknownFunction) {
		panic(unknownFunction(n))
	}
	if n.Star || n.Distinct || n.Filter != nil || n.Nulls != "" || n.Type != nil || n.Fallbacks != nil {
		panic(syntax.Errorf(n.Pos, "%s takes only a list of values", n.Text).WithFix("DISTINCT, * and FILTER belong to aggregate functions such as COUNT."))
	}
	return orFail(n)(value, err)
}

const (
	useUnion     = "Write one SELECT for each grouping, and join them with UNION ALL."
	useRowNumber = "Use ROW_NUMBER(), with a column that breaks ties in its ORDER BY."
	useRowtime   = "Use the function that ends in _ROWTIME."
)

// missingFunctions gives the way out of Flink's functions that the dialect lacks.
var missingFunctions = map[string]string{
	"ROLLUP": useUnion, "CUBE": useUnion, "GROUPING": useUnion,
	"RANK": useRowNumber, "DENSE_RANK": useRowNumber,
	"TUMBLE_PROCTIME": useRowtime, "HOP_PROCTIME": useRowtime, "SESSION_PROCTIME": useRowtime,
	"LEAD":          "A row cannot wait for the next. Use LAG on the later row.",
	"COLLECT":       "Use ARRAY_AGG.",
	"JSON_ARRAYAGG": "Write JSON_STRING(ARRAY_AGG(x)).",
	"PERCENTILE":    "Use APPROX_PERCENTILE(x, rank), which is within 1%.",
}

func unknownFunction(n *syntax.Node) *syntax.Error {
	if fix := missingFunctions[n.Text]; fix != "" {
		return syntax.Errorf(n.Pos, "%s is not supported", n.Text).WithFix("%s", fix)
	}
	return unknown(n.Pos, "function", n.Text, slices.Concat(expr.FunctionNames(), aggregate.Names()), "docs/sql-functions.md lists the functions.")
}

func (s *scope) jsonValue(n *syntax.Node, document, path *expr.Expr) *expr.Expr {
	returning := expr.Of(expr.String)
	if n.Type != nil {
		returning = typeOf(n.Type, fail)
	}
	var onEmpty, onError *expr.Expr
	for _, fallback := range n.Fallbacks {
		var value *expr.Expr
		if fallback.Error {
			value = expr.Raise()
		} else if fallback.Default != nil {
			value = s.term(fallback.Default)
		}
		if fallback.OnEmpty {
			onEmpty = value
		} else {
			onError = value
		}
	}
	return orFail(n)(s.build.JSONValue(document, path, returning, onEmpty, onError))
}
