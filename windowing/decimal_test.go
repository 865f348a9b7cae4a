package windowing

import (
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store/wire"
)

func decimal(t testing.TB, text string) Decimal {
	number, err := ParseDecimal([]byte(text))
	require.NoError(t, err, text)
	return number
}

func exactly(t testing.TB, text string) *big.Rat {
	number, ok := new(big.Rat).SetString(text)
	require.True(t, ok, text)
	return number
}

func TestParseDecimal(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "-0": "0", "+5": "5", "59.70": "59.70", ".5": "0.5", "5.": "5", "-0.001": "-0.001", "007": "7",
		"1e3": "1000", "1.5E-3": "0.0015", "1.50e+1": "15.0", "9223372036854775808": "9223372036854775808",
		"-9223372036854775808": "-9223372036854775808", "1e400": "1" + strings.Repeat("0", 400),
	} {
		require.Equal(t, want, decimal(t, text).String(), text)
	}
	for _, text := range []string{"", "-", ".", "12,50", "1,234.50", "$5", "NaN", "Inf", "1e", "1e+", "e5", "1.2.3", "--1", " 1", "0x10", "1_000", "1e1_0", "1e1.5"} {
		_, err := ParseDecimal([]byte(text))
		require.ErrorIs(t, err, ErrNotNumber, text)
	}
	for _, text := range []string{"1e401", "1e-401", "1e999999999", "1e99999999999999999999", strings.Repeat("1", 401), "." + strings.Repeat("0", 1<<20)} {
		_, err := ParseDecimal([]byte(text))
		require.ErrorIs(t, err, ErrNumberLimit, "%.20s", text)
	}
}

// randomNumber favours the edges between a packed, an int64 and a big.Int.
func randomNumber(random *rand.Rand) string {
	units := new(big.Int).Lsh(big.NewInt(1), []uint{0, 20, 54, 55, 59, 62, 63, 64, 130}[random.IntN(9)])
	if units.Add(units, big.NewInt(random.Int64N(5)-2)); random.IntN(2) == 0 {
		units.Neg(units)
	}
	scale := []int{0, 0, 0, 1, 2, 18, 19, 30, 253, 254, 255}[random.IntN(11)]
	return new(big.Rat).SetFrac(units, largePowerOfTen(scale)).FloatString(scale)
}

func TestDecimalsAgreeWithBigRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		textA, textB, count := randomNumber(random), randomNumber(random), 1+random.Int64N(1000)
		a, b, x, y := decimal(t, textA), decimal(t, textB), exactly(t, textA), exactly(t, textB)
		require.Equal(t, textA, a.String())
		require.Equal(t, x.Cmp(y), a.compare(b), "%s against %s", a, b)
		require.Equal(t, new(big.Rat).Add(x, y).FloatString(max(a.form.scale, b.form.scale)), a.plus(b).String(), "%s + %s", a, b)

		quotient := new(big.Rat).Quo(x, big.NewRat(count, 1)).FloatString(a.form.scale + 16)
		require.Zero(t, exactly(t, quotient).Cmp(exactly(t, a.dividedBy(count).String())), "%s ÷ %d", a, count)
		shortest, _ := x.FloatPrec()
		require.Equal(t, x.FloatString(shortest), a.Trimmed().String())
	}
}

var (
	numberPattern = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	jsonPattern   = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
)

func FuzzParseDecimal(f *testing.F) {
	for _, text := range []string{"0", "-59.70", ".5e-400", "1e999999999", "999999999999999999", "-9223372036854775809", "12,50"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		number, err := ParseDecimal([]byte(text))
		if !numberPattern.MatchString(text) {
			require.Error(t, err)
			return
		}
		if err != nil {
			require.ErrorIs(t, err, ErrNumberLimit)
			return
		}
		require.Regexp(t, jsonPattern, number.String())
		require.Zero(t, exactly(t, text).Cmp(exactly(t, number.String())))
		require.Zero(t, number.plus(number).dividedBy(2).compare(number))

		in := wire.NewReader(number.encode(nil))
		require.Equal(t, number.String(), decodeDecimal(in).String())
		require.NoError(t, in.Finish())
	})
}
