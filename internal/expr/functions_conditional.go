package expr

import "slices"

func conditionalFunctions() []function {
	return []function{
		{"CASE", "bx|x*", "CASE [x] WHEN … THEN … [ELSE …] END", "The first branch that applies, or NULL. The others are not computed.", bindCase},
		{"IF", "bxx", "IF(condition, a, b)", "`a` if the condition is TRUE, and otherwise `b`.", func(c *call) (*Expr, error) { return c.Call("CASE", c.args...) }},
		{"COALESCE,IFNULL,NVL", "x*", "COALESCE(a, b, …); IFNULL(a, b)", "The first that is not NULL.", bindCoalesce},
		{"NULLIF", "xx", "NULLIF(a, b)", "NULL if they are equal, and otherwise `a`.", bindNullIf},
		{"GREATEST", "x*", "GREATEST(a, b, …)", "The greatest, or NULL if any is.", extreme(slices.MaxFunc[[]Value])},
		{"LEAST", "x*", "LEAST(a, b, …)", "The least, or NULL if any is.", extreme(slices.MinFunc[[]Value])},
	}
}

// bindCase takes conditions and values in turn, and then perhaps the ELSE.
func bindCase(c *call) (*Expr, error) {
	if len(c.args)%2 == 0 {
		c.args = append(c.args, NullLiteral())
	}
	last := len(c.args) - 1
	var values []*Expr
	for i := 0; i < last; i += 2 {
		if kind := c.args[i].Type.Kind; kind != Boolean && kind != Null {
			return c.mismatch()
		}
		values = append(values, c.args[i+1])
	}
	values = append(values, c.args[last])
	t, err := c.unify(values)
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		c.args[min(2*i+1, last)] = value
	}
	return c.gives(t, func(args []Eval) Eval {
		return func(row []Value) (Value, error) {
			for i := 0; i < last; i += 2 {
				applies, err := args[i](row)
				if err != nil {
					return Value{}, err
				}
				if applies.Bool() {
					return args[i+1](row)
				}
			}
			return args[last](row)
		}
	})
}

func bindCoalesce(c *call) (*Expr, error) {
	t, err := c.unify(c.args)
	if err != nil {
		return nil, err
	}
	return c.gives(t, func(args []Eval) Eval {
		return func(row []Value) (Value, error) {
			for _, arg := range args {
				if v, err := arg(row); v.present || err != nil {
					return v, err
				}
			}
			return Value{}, nil
		}
	})
}

// bindNullIf computes its first argument once, since a CASE would double the work at each level of nesting.
func bindNullIf(c *call) (*Expr, error) {
	other := c.args[1]
	if !other.IsConstant() {
		other = Column(1, other.Type)
	}
	equal, err := c.Call("=", Column(0, c.args[0].Type), other)
	if err != nil {
		return nil, err
	}
	return c.gives(c.args[0].Type, func(args []Eval) Eval {
		isEqual := equal.Compile()
		return nullable(func(v []Value) (Value, error) {
			if same, err := isEqual(v); same.Bool() || err != nil {
				return Value{}, err
			}
			return v[0], nil
		})(args)
	})
}

func extreme(pick func([]Value, func(a, b Value) int) Value) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		t, err := c.unify(c.args)
		if err != nil {
			return nil, err
		}
		compare := t.Comparator()
		return c.gives(t, variadic(func(v []Value) (Value, error) { return pick(v, compare), nil }))
	}
}
