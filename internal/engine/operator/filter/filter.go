// Package filter passes on the rows for which a condition is TRUE.
package filter

import (
	"fmt"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Spec is a condition, and the clause that errors name, such as WHERE.
type Spec struct {
	Condition *expr.Expr
	Clause    string
}

// Node plans a filter.
func Node(spec Spec, input operator.Input) operator.Node {
	return operator.Node{
		Name: "filter", Inputs: []operator.Input{input}, PassesThrough: true, RunsInReaders: true,
		New: func(context operator.Context) operator.Operator {
			return &filter{context: context, condition: spec.Condition.Compile(), clause: spec.Clause}
		},
	}
}

type filter struct {
	operator.Stateless
	context   operator.Context
	condition expr.Eval
	clause    string
}

func (f *filter) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	passes, err := f.condition(row.Columns)
	if err != nil {
		return windowing.Refused, fmt.Errorf("%s: %w", f.clause, err)
	}
	if passes.Bool() {
		f.context.Emit(row)
	}
	return windowing.Counted, nil
}
