package expr

// Apply is a function that SQL lacks, for another language that compiles to these expressions.
// The function is also given its NULL arguments. Each Compile shares it, so
// one that keeps a buffer may be compiled only once.
func Apply(name string, t Type, function func(args []Value) (Value, error), args ...*Expr) *Expr {
	return newExpr(name, t, args, nullable(function))
}
