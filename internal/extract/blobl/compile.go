package blobl

import (
	"errors"
	"strconv"
	"strings"

	"example.com/tidemark/internal/expr"
)

// Kind is the type of a value, as far as Bloblang's operators tell types apart.
type Kind uint8

// The kinds. A value of one of them, apart from Null, is never NULL.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String
	// Other is a value that only Bloblang can compute with, such as an object.
	Other
)

var exprKinds = [...]expr.Kind{expr.Null, expr.Boolean, expr.BigInt, expr.Double, expr.String, expr.Null}

func (k Kind) exprType() expr.Type { return expr.Of(exprKinds[k]) }

func (k Kind) isNumber() bool { return k == Int || k == Float }

// Number reads the text of a JSON number as Bloblang does: as an integer if it is written as one that fits.
func Number(text string) (Kind, expr.Value) {
	if kind, value := shortNumber(text); kind != Other {
		return kind, value
	}
	if !strings.ContainsAny(text, ".eE") {
		whole, err := strconv.ParseInt(text, 10, 64)
		if err != nil || text == "-0" { // Bloblang's string() would keep that sign.
			return Other, expr.Value{}
		}
		return Int, expr.IntValue(whole)
	}
	float, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Other, expr.Value{}
	}
	return Float, expr.FloatValue(float)
}

// Shape says how a Result gets its value.
type Shape uint8

// The shapes.
const (
	// Computed is the value of Eval, which is of Kind.
	Computed Shape = iota
	// Copied is the input at Input, as it is written, so 1.50 keeps its zero.
	Copied
	// Chosen is the first of Parts if Eval gives true, and otherwise the second.
	Chosen
	// Array is a list of Parts.
	Array
	// Object has each of Parts under the name at its place in Names, which are sorted.
	Object
)

// Result is a compiled mapping, or a part of one. Eval takes the inputs as its row.
// It is for one goroutine at a time.
type Result struct {
	Shape Shape
	Kind  Kind
	Eval  expr.Eval
	Input int
	Parts []*Result
	Names []string
}

// errNeedsBloblang hands an event over to Bloblang, which gives the result or words the error.
var errNeedsBloblang = errors.New("only Bloblang can tell")

// operand is a scalar expression. One of kind Other fails if it is computed.
type operand struct {
	kind Kind
	*expr.Expr
	// failsInBloblang says that Bloblang is sure to fail too, which | and or() recover from.
	failsInBloblang bool
}

func constant(kind Kind, value expr.Value) operand {
	return operand{kind: kind, Expr: expr.Constant(value, kind.exprType())}
}

// surprise fails only when it is reached, so this.a != null && this.a > 1 needs no Bloblang for a null.
func surprise(kind Kind) operand {
	return apply("surprise", kind, func([]expr.Value) (expr.Value, error) { return expr.Value{}, errNeedsBloblang })
}

// apply makes an operation in which Bloblang differs from SQL.
func apply(name string, kind Kind, function func([]expr.Value) (expr.Value, error), args ...operand) operand {
	return operand{kind: kind, Expr: expr.Apply(name, kind.exprType(), function, exprsOf(args)...)}
}

// call makes an operation in which they agree.
func call(name string, kind Kind, args ...operand) operand {
	e, err := expr.Builder{}.Call(name, exprsOf(args)...)
	if err != nil {
		return surprise(Other)
	}
	return operand{kind: kind, Expr: e}
}

func exprsOf(args []operand) []*expr.Expr {
	exprs := make([]*expr.Expr, len(args))
	for i, arg := range args {
		exprs[i] = arg.Expr
	}
	return exprs
}

// compiler has the kind of each input.
type compiler []Kind

// Compile takes the kind of each input.
func (m *Mapping) Compile(kinds []Kind) *Result { return compiler(kinds).result(m.root, true) }

// result needs no common type of the branches of an if. An if that has no else gives null
// only at the root: in an array or an object, Bloblang leaves the member out.
func (c compiler) result(n *node, isRoot bool) *Result {
	switch {
	case n.op == opInput:
		return &Result{Shape: Copied, Input: n.input}
	case n.op == opArray, n.op == opObject:
		tree := &Result{Shape: Array, Names: n.names}
		if n.op == opObject {
			tree.Shape = Object
		}
		for _, arg := range n.args {
			tree.Parts = append(tree.Parts, c.result(arg, false))
		}
		return tree
	case n.op == opIf:
		branches := []*Result{c.result(n.args[1], isRoot), computed(surprise(Other))}
		if isRoot || len(n.args) == 3 {
			branches[1] = c.result(otherwise(n), isRoot)
		}
		return &Result{Shape: Chosen, Eval: c.condition(n.args[0]).Compile(), Parts: branches}
	case isFallback(n) && n.args[0].op == opInput && c[n.args[0].input] != Null && c[n.args[0].input] != Other:
		return c.result(n.args[0], isRoot)
	case isFallback(n):
		if first := c.scalar(n.args[0]); first.isAbsent() {
			return c.result(n.args[1], isRoot)
		} else if first.kind == Float && mayCopy(n.args[0]) {
			return computed(surprise(Other))
		}
	}
	return computed(c.scalar(n))
}

func computed(value operand) *Result { return &Result{Kind: value.kind, Eval: value.Compile()} }

func isFallback(n *node) bool { return n.op == "|" || n.op == ".or" }

// mayCopy reports an expression that may give an input as it is written, which a float does not keep.
func mayCopy(n *node) bool { return n.op == opIf || isFallback(n) }

// isAbsent reports that a fallback is sure to be used.
func (o operand) isAbsent() bool { return o.failsInBloblang || o.kind == Null }

func otherwise(choice *node) *node {
	if len(choice.args) == 3 {
		return choice.args[2]
	}
	return literal(Null, expr.Value{})
}

// condition is false for a null, as in Bloblang.
func (c compiler) condition(n *node) operand {
	value := c.scalar(n)
	if value.kind == Null {
		return constant(Bool, expr.BoolValue(false))
	}
	return value.orSurprise(Bool)
}

func (o operand) orSurprise(kind Kind) operand {
	if o.kind != kind {
		return surprise(kind)
	}
	return o
}

// scalar gives the kind Null only to a constant.
func (c compiler) scalar(n *node) operand {
	switch n.op {
	case opLiteral:
		return n.literal
	case opInput:
		return c.input(n.input)
	case opArray, opObject:
		return surprise(Other)
	case opIf:
		return c.choice(n)
	case "|", ".or":
		// If the first fails for some event, Bloblang gets that event, and uses the fallback.
		if first := c.scalar(n.args[0]); !first.isAbsent() {
			return first
		}
		return c.scalar(n.args[1])
	case ".contains":
		if n.args[0].op == opArray {
			return isAmong(c.scalar(n.args[1]), n.args[0].args)
		}
	}
	args := make([]operand, len(n.args))
	for i, arg := range n.args {
		args[i] = c.scalar(arg)
	}
	if method, isMethod := methods[n.op]; isMethod {
		return method.compile(args)
	}
	return operate(n.op, args)
}

func (c compiler) input(index int) operand {
	switch kind := c[index]; kind {
	case Null:
		return constant(Null, expr.Value{})
	case Other:
		return surprise(Other)
	default:
		return operand{kind: kind, Expr: expr.Column(index, kind.exprType())}
	}
}

// choice leaves the second branch to Bloblang if its kind is not the first's.
func (c compiler) choice(n *node) operand {
	first := c.scalar(n.args[1])
	if first.kind == Null || first.kind == Other {
		return surprise(Other)
	}
	return call("CASE", first.kind, c.condition(n.args[0]), first, c.scalar(otherwise(n)).orSurprise(first.kind))
}
