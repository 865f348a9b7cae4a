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
	// sources has the place in the input of each column that is only copied, and computed has the others.
	sources  []source
	computed []computed
	out      operator.Row
}

type source struct{ to, from int }

type computed struct {
	to   int
	eval expr.Eval
}

func (s Spec) newOperator(context operator.Context) operator.Operator {
	p := &projection{Spec: s, context: context}
	p.out.Columns = make([]expr.Value, len(s.Exprs))
	for i, e := range s.Exprs {
		if e.IsColumn() {
			p.sources = append(p.sources, source{i, e.Index})
		} else {
			p.computed = append(p.computed, computed{i, e.Compile()})
		}
	}
	return p
}

func (p *projection) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	in, out := row.Columns, p.out.Columns
	for _, s := range p.sources {
		out[s.to] = in[s.from]
	}
	for _, c := range p.computed {
		v, err := c.eval(in)
		if err != nil {
			return windowing.Refused, fmt.Errorf("column %s: %w", p.Names[c.to], err)
		}
		out[c.to] = v
	}
	p.out.Order = row.Order
	p.context.Emit(&p.out)
	return windowing.Counted, nil
}
