package blobl

import "example.com/tidemark/internal/expr"

// operate compiles an operator. Where Bloblang wraps an integer around, SQL's operators fail, which is a surprise like any other.
func operate(op string, args []operand) operand {
	switch op {
	case "!":
		return call("NOT", Bool, args[0].orSurprise(Bool))
	case "&&":
		return call("AND", Bool, args[0].orSurprise(Bool), args[1].orSurprise(Bool))
	case "||":
		return call("OR", Bool, args[0].orSurprise(Bool), args[1].orSurprise(Bool))
	case "+", "-", "*", "/", "%":
		return calculate(op, args[0], args[1])
	}
	return compare(op, args[0], args[1])
}

func calculate(op string, left, right operand) operand {
	switch {
	case op == "+" && left.kind == String && right.kind == String:
		return call("||", String, left, right)
	case !left.kind.isNumber() || !right.kind.isNumber():
		return surprise(Other)
	case op == "/":
		return apply(op, Float, divide, left.asFloat(), right.asFloat())
	case left.kind == Int && right.kind == Int:
		return call(op, Int, left, right)
	case op == "%":
		return surprise(Other)
	}
	return call(op, Float, left.asFloat(), right.asFloat())
}

func divide(values []expr.Value) (expr.Value, error) {
	if values[1].Float() == 0 {
		return expr.Value{}, errNeedsBloblang
	}
	return expr.FloatValue(values[0].Float() / values[1].Float()), nil
}

// asFloat takes a number.
func (o operand) asFloat() operand {
	cast, _ := expr.Builder{}.Cast(o.Expr, Float.exprType()) // Every number has this cast.
	return operand{kind: Float, Expr: cast}
}

func compare(op string, left, right operand) operand {
	isEquality := op == "==" || op == "!="
	if op == "==" {
		op = "="
	}
	switch {
	case left.kind == right.kind && (left.kind == Int || left.kind == String || left.kind == Bool && isEquality):
		return call(op, Bool, left, right)
	case left.kind.isNumber() && right.kind.isNumber():
		return call(op, Bool, left.asFloat(), right.asFloat())
	case !isEquality, left.kind == Bool && right.kind.isNumber(): // To Bloblang, true equals 1.
		return surprise(Other)
	}
	// Values of two kinds differ. Both are still computed, since either may fail.
	answer := expr.BoolValue((left.kind == right.kind) == (op == "="))
	return apply(op, Bool, func([]expr.Value) (expr.Value, error) { return answer, nil }, left, right)
}
