// Package project computes a row's columns from those of another.
package project

import (
	"fmt"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Spec has an expression for each column of the output, and the name that errors give it.
type Spec struct {
	Exprs []*expr.Expr
	Names []string
}

// Node plans a projection.
func Node(spec Spec, input operator.Input) operator.Node {
	return operator.Node{Name: "project", Inputs: []operator.Input{input}, PassesThrough: true, RunsInReaders: true, New: spec.newOperator}
}

type projection struct {
	operator.Stateless
	Spec
	context operator.Context
	// computed is nil for a column that is only copied.
	computed []expr.Eval
	out      operator.Row
}

func (s Spec) newOperator(context operator.Context) operator.Operator {
	p := &projection{Spec: s, context: context, computed: make([]expr.Eval, len(s.Exprs))}
	p.out.Columns = make([]expr.Value, len(s.Exprs))
	for i, e := range s.Exprs {
		if !e.IsColumn() {
			p.computed[i] = e.Compile()
		}
	}
	return p
}

func (p *projection) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	for i, compute := range p.computed {
		if compute == nil {
			p.out.Columns[i] = row.Columns[p.Exprs[i].Index]
			continue
		}
		v, err := compute(row.Columns)
		if err != nil {
			return windowing.Refused, fmt.Errorf("column %s: %w", p.Names[i], err)
		}
		p.out.Columns[i] = v
	}
	p.out.Order = row.Order
	p.context.Emit(&p.out)
	return windowing.Counted, nil
}
