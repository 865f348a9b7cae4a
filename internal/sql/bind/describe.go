package bind

import (
	"slices"
	"strings"
	"time"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/observe/printable"
)

var infixOperators = strings.Fields("+ - * / % || = <> < <= > >= AND OR LIKE")

func isInfix(e *expr.Expr) bool { return len(e.Args) >= 2 && slices.Contains(infixOperators, e.Op) }

// Describe writes an expression for people, with its columns' names.
func (q *Query) Describe(e *expr.Expr) string {
	return q.DescribeWith(e, func(column ColumnID) string { return q.Columns[column].Name })
}

// DescribeWith is Describe with other names for the columns.
func (q *Query) DescribeWith(e *expr.Expr, name func(ColumnID) string) string {
	var args []string
	for _, arg := range e.Args {
		args = append(args, q.DescribeWith(arg, name))
	}
	switch {
	case e.IsColumn():
		return name(e.Index)
	case e.IsConstant() && e.Value.IsNull():
		return "NULL"
	case e.IsConstant() && e.Type.Kind == expr.Interval:
		return printable.Duration(time.Duration(e.Value.Int()))
	case e.IsConstant() && e.Type.Kind == expr.String:
		return "'" + strings.ReplaceAll(e.Value.Text(), "'", "''") + "'"
	case e.IsConstant():
		return string(e.Type.AppendText(nil, e.Value, q.Zone))
	case e.Op == expr.OpField:
		return args[0] + "." + e.Args[0].Type.Fields[e.Index].Name
	case strings.HasSuffix(e.Op, expr.OpCast):
		return e.Op + "(" + args[0] + " AS " + e.Type.String() + ")"
	case strings.HasPrefix(e.Op, "IS ") && len(args) == 1:
		return args[0] + " " + e.Op
	case strings.HasPrefix(e.Op, "IS "):
		return args[0] + " " + e.Op + " " + args[1]
	case isInfix(e):
		for i, arg := range e.Args {
			if isInfix(arg) && (e.Op != "AND" || arg.Op == "OR") {
				args[i] = "(" + args[i] + ")"
			}
		}
		return strings.Join(args, " "+e.Op+" ")
	}
	return e.Op + "(" + strings.Join(args, ", ") + ")"
}

// DescribeAll describes each value.
func (q *Query) DescribeAll(values []*expr.Expr) (texts []string) {
	for _, value := range values {
		texts = append(texts, q.Describe(value))
	}
	return texts
}
