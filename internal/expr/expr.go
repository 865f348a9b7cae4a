package expr

import (
	"fmt"
	"slices"
	"strings"
)

// The operations that are not functions.
const (
	opColumn   = "COLUMN"
	opConstant = "CONSTANT"
	OpField    = "FIELD"
	OpCast     = "CAST"
)

// Expr is an expression whose types have been checked. It never changes once built.
type Expr struct {
	// Op is one of the Op constants, an operator, or a function's name in upper case.
	Op   string
	Type Type
	Args []*Expr
	// Index is a column's place in the row, or a field's in its ROW.
	Index int
	// Value is a constant's.
	Value Value

	compile compiler
}

// Eval computes an expression for a row. It is for one goroutine at a time, and
// its value is valid until its next call, and while the row is. An error comes with NULL.
type Eval func(row []Value) (Value, error)

// compiler makes a function of its compiled arguments. It is called for each
// Compile, so the buffers that it makes are not shared.
type compiler func(args []Eval) Eval

// Column reads the row at an index.
func Column(index int, t Type) *Expr { return &Expr{Op: opColumn, Type: t, Index: index} }

// Constant is always the same value.
func Constant(v Value, t Type) *Expr { return &Expr{Op: opConstant, Type: t, Value: v.Clone()} }

// FieldOf reads a field of a ROW.
func FieldOf(e *Expr, name string) (*Expr, error) {
	index := slices.IndexFunc(e.Type.Fields, func(f Field) bool { return f.Name == name })
	if e.Type.Kind != Row || index < 0 {
		return nil, fmt.Errorf("%s has no field %s", e.Type, name)
	}
	read := unary(func(v Value) (Value, error) { return v.Part(index), nil })
	return &Expr{Op: OpField, Type: e.Type.Fields[index].Type, Args: []*Expr{e}, Index: index, compile: read}, nil
}

// Apply is a function that SQL lacks, for another language that compiles to these expressions.
// The function is also given its NULL arguments. Each Compile shares it, so
// one that keeps a buffer may be compiled only once.
func Apply(name string, t Type, function func(args []Value) (Value, error), args ...*Expr) *Expr {
	return newExpr(name, t, args, nullable(function))
}

// IsColumn reports whether e only reads the column at e.Index.
func (e *Expr) IsColumn() bool { return e.Op == opColumn }

// IsConstant reports whether e is always e.Value.
func (e *Expr) IsConstant() bool { return e.Op == opConstant }

// Equal reports whether two expressions compute the same thing in the same way.
func (e *Expr) Equal(other *Expr) bool {
	return e.Op == other.Op && e.Index == other.Index && e.Value == other.Value && e.Type.Equal(other.Type) &&
		slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// Columns visits the index of each column that e reads, perhaps more than once.
func (e *Expr) Columns(visit func(index int)) {
	if e.IsColumn() {
		visit(e.Index)
	}
	for _, arg := range e.Args {
		arg.Columns(visit)
	}
}

// Substitute is e with each column replaced by an expression of the same type.
func (e *Expr) Substitute(replace func(column *Expr) *Expr) *Expr {
	if e.IsColumn() {
		return replace(e)
	}
	changed := *e
	changed.Args = make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		changed.Args[i] = arg.Substitute(replace)
	}
	return &changed
}

// String is a canonical form, which does not depend on how the query was laid out.
func (e *Expr) String() string {
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.String()
	}
	switch e.Op {
	case opColumn:
		return fmt.Sprintf("$%d", e.Index)
	case opConstant:
		return string(e.Type.AppendJSON(nil, e.Value))
	case OpField:
		return args[0] + "." + e.Args[0].Type.Fields[e.Index].Name
	case OpCast, opTryCast:
		return fmt.Sprintf("%s(%s AS %s)", e.Op, args[0], e.Type)
	}
	return e.Op + "(" + strings.Join(args, ", ") + ")"
}

// Compile makes a function that computes e.
func (e *Expr) Compile() Eval {
	switch e.Op {
	case opColumn:
		index := e.Index
		return func(row []Value) (Value, error) { return row[index], nil }
	case opConstant:
		v := e.Value
		return func([]Value) (Value, error) { return v, nil }
	}
	args := make([]Eval, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.Compile()
	}
	return e.compile(args)
}

// newExpr computes an operation at once if all its arguments are constants. If
// that fails it is left for the rows, since a CASE may never reach it.
func newExpr(op string, t Type, args []*Expr, compile compiler) *Expr {
	e := &Expr{Op: op, Type: t, Args: args, compile: compile}
	if slices.ContainsFunc(args, func(arg *Expr) bool { return !arg.IsConstant() }) {
		return e
	}
	if v, err := e.Compile()(nil); err == nil {
		return Constant(v, t)
	}
	return e
}

// unary compiles a function that is NULL if its argument is.
func unary(f func(Value) (Value, error)) compiler {
	return func(args []Eval) Eval {
		arg := args[0]
		return func(row []Value) (Value, error) {
			v, err := arg(row)
			if !v.present {
				return Value{}, err
			}
			return f(v)
		}
	}
}

// dyadic compiles a function that is NULL if either argument is.
func dyadic(f func(a, b Value) (Value, error)) compiler {
	return func(args []Eval) Eval {
		left, right := args[0], args[1]
		return func(row []Value) (Value, error) {
			a, err := left(row)
			if !a.present {
				return Value{}, err
			}
			b, err := right(row)
			if !b.present {
				return Value{}, err
			}
			return f(a, b)
		}
	}
}

// variadic compiles a function that is NULL if any argument is.
func variadic(f func(values []Value) (Value, error)) compiler {
	return func(args []Eval) Eval {
		values := make([]Value, len(args))
		return func(row []Value) (Value, error) {
			for i, arg := range args {
				v, err := arg(row)
				if !v.present {
					return Value{}, err
				}
				values[i] = v
			}
			return f(values)
		}
	}
}

// nullable compiles a function that is also given its NULL arguments.
func nullable(f func(values []Value) (Value, error)) compiler {
	return func(args []Eval) Eval {
		values := make([]Value, len(args))
		return func(row []Value) (Value, error) {
			for i, arg := range args {
				v, err := arg(row)
				if err != nil {
					return Value{}, err
				}
				values[i] = v
			}
			return f(values)
		}
	}
}

// building compiles a function that appends its text to a buffer, which each row uses again.
func building(shape func(func([]Value) (Value, error)) compiler, f func(out []byte, values []Value) []byte) compiler {
	return func(args []Eval) Eval {
		var buffer []byte
		return shape(func(values []Value) (Value, error) {
			buffer = f(buffer[:0], values)
			return BorrowText(buffer), nil
		})(args)
	}
}
