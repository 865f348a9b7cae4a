// Package expr has Flink SQL's types, values and expressions. It has no clock,
// goroutine or I/O.
//
// A Builder checks the types of an expression, and Expr.Compile turns it into a
// function of a row. Each SQL function is one entry in a table, from which its
// line in the manual is made.
//
// A Value does not know its type, and its text is borrowed: from the message
// that it was read from, or from the compiled expression that made it, until
// that is called again. So a row costs no allocation on the common paths, and
// whoever keeps a value must Clone it or encode it.
package expr
