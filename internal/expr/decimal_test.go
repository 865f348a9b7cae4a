package expr_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/expr"
)

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// randomDecimal favours units near the edge of an int64, where the quick path ends.
func randomDecimal(random *rand.Rand) (expr.Type, expr.Value, *big.Rat) {
	precision := 1 + random.IntN(expr.MaxPrecision)
	t := expr.DecimalOf(precision, random.IntN(precision+1))
	n := new(big.Int).Lsh(new(big.Int).SetUint64(random.Uint64()), 64)
	n.Rsh(n.Add(n, new(big.Int).SetUint64(random.Uint64())), random.UintN(128))
	if random.IntN(4) == 0 {
		n.SetUint64(1<<63 - 2 + random.Uint64N(4))
	}
	n.Mod(n, powerOfTen(precision))
	if random.IntN(2) == 0 {
		n.Neg(n)
	}
	return t, expr.UnitsValue(n), new(big.Rat).SetFrac(n, powerOfTen(t.Scale))
}

var negativeZero = regexp.MustCompile(`^-(0[.0]*)$`)

// rounded spells a number at a type's scale, or as null if it has too many digits.
func rounded(exact *big.Rat, t expr.Type) string {
	spelt := negativeZero.ReplaceAllString(exact.FloatString(t.Scale), "$1")
	if len(strings.TrimLeft(strings.Replace(spelt, ".", "", 1), "-0")) > t.Precision {
		return "null"
	}
	return spelt
}

func TestDecimalArithmeticIsThatOfFractionsRoundedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	operators := map[string]func(z, x, y *big.Rat) *big.Rat{"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo}
	for range 5000 {
		leftType, left, x := randomDecimal(random)
		rightType, right, y := randomDecimal(random)
		answer := func(e *expr.Expr, err error) (string, expr.Type) {
			require.NoError(t, err)
			v, err := e.Compile()([]expr.Value{left, right})
			require.NoError(t, err)
			return string(e.Type.AppendJSON(nil, v)), e.Type
		}
		a, b := expr.Column(0, leftType), expr.Column(1, rightType)
		for name, operate := range operators {
			if name != "/" || y.Sign() != 0 {
				got, resultType := answer(expr.Builder{}.Call(name, a, b))
				require.Equal(t, rounded(operate(new(big.Rat), x, y), resultType), got, "%s %s %s", x, name, y)
			}
		}
		got, _ := answer(expr.Builder{}.Call("<", a, b))
		require.Equal(t, fmt.Sprint(x.Cmp(y) < 0), got)
		got, _ = answer(expr.Builder{}.Cast(a, rightType))
		require.Equal(t, rounded(x, rightType), got)
		nearest, _ := x.Float64()
		require.Equal(t, expr.FloatValue(nearest), expr.FloatValue(expr.UnitsToFloat(left, leftType.Scale)))
		read, err := expr.NewReader(leftType, nil).Text(leftType.AppendJSON(nil, left))
		require.NoError(t, err)
		require.Equal(t, left, read)
	}
}
