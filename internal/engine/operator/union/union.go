// Package union is UNION ALL: it passes on the rows of several inputs that have the same columns.
package union

import (
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Node plans a union.
func Node(inputs ...operator.Input) operator.Node {
	return operator.Node{
		Name: "union", Inputs: inputs, PassesThrough: true,
		New: func(context operator.Context) operator.Operator { return &union{context: context} },
	}
}

type union struct {
	operator.Stateless
	context operator.Context
	out     operator.Row
}

// Process adds the input to the row's order, since one event may come by several.
// The inputs' orders have different shapes, so each is given an end.
func (u *union) Process(input int, row *operator.Row) (windowing.Outcome, error) {
	u.out.Columns = row.Columns
	u.out.Order = expr.AppendIntKey(expr.AppendTextKey(u.out.Order[:0], expr.BorrowText(row.Order).Text()), int64(input))
	u.context.Emit(&u.out)
	return windowing.Counted, nil
}
