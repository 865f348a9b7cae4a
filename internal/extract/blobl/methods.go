package blobl

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/tidemark/internal/expr"
)

type method struct {
	parameters int
	// compile is given the target, and then the arguments.
	compile func(args []operand) operand
}

var methods = map[string]method{
	".or":          {parameters: 1}, // It is the operator |.
	".number":      {0, needsTarget(toNumber)},
	".string":      {0, toString},
	".round":       {0, needsTarget(rounding("round", math.Round))},
	".floor":       {0, needsTarget(rounding("floor", math.Floor))},
	".ceil":        {0, needsTarget(rounding("ceil", math.Ceil))},
	".lowercase":   {0, needsTarget(changeCase("lowercase", 'A', strings.ToLower))},
	".uppercase":   {0, needsTarget(changeCase("uppercase", 'a', strings.ToUpper))},
	".trim":        {0, needsTarget(trim)},
	".has_prefix":  {1, needsTarget(search("has_prefix", strings.HasPrefix))},
	".has_suffix":  {1, needsTarget(search("has_suffix", strings.HasSuffix))},
	".contains":    {1, needsTarget(search("contains", strings.Contains))},
	".replace_all": {2, needsTarget(replaceAll)},
}

// needsTarget wraps a method that fails on null, so this.a.number() | 0 needs no Bloblang for a missing field.
func needsTarget(compile func([]operand) operand) func([]operand) operand {
	return func(args []operand) operand {
		if !args[0].isAbsent() {
			return compile(args)
		}
		failure := surprise(Other)
		failure.failsInBloblang = true
		return failure
	}
}

func toNumber(args []operand) operand {
	if args[0].kind.isNumber() {
		return args[0].asFloat()
	}
	return apply("number", Float, func(values []expr.Value) (expr.Value, error) {
		if kind, short := shortNumber(values[0].Text()); kind == Float {
			return short, nil
		}
		float, err := strconv.ParseFloat(values[0].Text(), 64)
		if err != nil {
			return expr.Value{}, errNeedsBloblang
		}
		return expr.FloatValue(float), nil
	}, args[0].orSurprise(String))
}

// toString leaves a float to Bloblang, which writes one from a document as it stood there.
func toString(args []operand) operand {
	switch target := args[0]; target.kind {
	case Null:
		return constant(String, expr.TextValue("null"))
	case Bool:
		return call("CASE", String, target, constant(String, expr.TextValue("true")), constant(String, expr.TextValue("false")))
	case Int:
		var text []byte
		return apply("string", String, func(values []expr.Value) (expr.Value, error) {
			text = strconv.AppendInt(text[:0], values[0].Int(), 10)
			return expr.BorrowText(text), nil
		}, target)
	default:
		return target.orSurprise(String)
	}
}

func rounding(name string, round func(float64) float64) func([]operand) operand {
	return func(args []operand) operand {
		if args[0].kind == Int {
			return args[0]
		}
		return apply(name, Int, func(values []expr.Value) (expr.Value, error) {
			if whole := round(values[0].Float()); math.Abs(whole) < 1<<62 {
				return expr.IntValue(int64(whole)), nil
			}
			return expr.Value{}, errNeedsBloblang
		}, args[0].orSurprise(Float))
	}
}

// changeCase flips the ASCII letters from first on without allocating, and leaves other text to change.
func changeCase(name string, first byte, change func(string) string) func([]operand) operand {
	return func(args []operand) operand {
		var text []byte
		return apply(name, String, func(values []expr.Value) (expr.Value, error) {
			text = append(text[:0], values[0].Text()...)
			for i, c := range text {
				if c >= utf8.RuneSelf {
					return expr.TextValue(change(values[0].Text())), nil
				}
				if c-first < 26 {
					text[i] = c ^ ('a' - 'A')
				}
			}
			return expr.BorrowText(text), nil
		}, args[0].orSurprise(String))
	}
}

func allStrings(args []operand) []operand {
	for i, arg := range args {
		args[i] = arg.orSurprise(String)
	}
	return args
}

func trim(args []operand) operand {
	return apply("trim", String, func(values []expr.Value) (expr.Value, error) {
		return expr.TextValue(strings.TrimSpace(values[0].Text())), nil
	}, allStrings(args)...)
}

func replaceAll(args []operand) operand {
	return apply("replace_all", String, func(values []expr.Value) (expr.Value, error) {
		return expr.TextValue(strings.ReplaceAll(values[0].Text(), values[1].Text(), values[2].Text())), nil
	}, allStrings(args)...)
}

func search(name string, finds func(text, part string) bool) func([]operand) operand {
	return func(args []operand) operand {
		return apply(name, Bool, func(values []expr.Value) (expr.Value, error) {
			return expr.BoolValue(finds(values[0].Text(), values[1].Text())), nil
		}, allStrings(args)...)
	}
}

// isAmong is contains on a list of literals, such as ["paid", "sent"].contains(this.status). Numbers are compared as floats.
func isAmong(wanted operand, choices []*node) operand {
	if wanted.kind == Bool || len(choices) == 0 || slices.ContainsFunc(choices, func(choice *node) bool { return choice.op != opLiteral }) {
		return surprise(Other)
	}
	if wanted.kind.isNumber() {
		wanted = wanted.asFloat()
	}
	// Each test would compute the value again, and nested lists would multiply that.
	tests := make([]operand, len(choices))
	for i, choice := range choices {
		tests[i] = compare("==", compiler{wanted.kind}.input(0), choice.literal)
	}
	return apply("contains", Bool, call("OR", Bool, tests...).Compile(), wanted)
}
