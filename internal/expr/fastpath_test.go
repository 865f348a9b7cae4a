package expr_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/expr"
)

func TestPlainReadsWhatTextDoes(t *testing.T) {
	tokyo, err := expr.LoadZone("GMT+09:00")
	require.NoError(t, err)
	texts := []string{"", "2025-01-01T00:00:01.2345Z", "2025-01-01 00:00:01", "2025-01-01T00:00:01+02:00", " 1", "1735689600000", "-128", "128", "9223372036854775808"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		const alphabet = "00011234567899..-e+ "
		spelt := make([]byte, 1+random.IntN(1+random.IntN(20)))
		for i := range spelt {
			spelt[i] = alphabet[random.IntN(len(alphabet)-6*min(i%4, 1))]
		}
		texts = append(texts, string(spelt))
	}
	for _, kind := range []expr.Type{
		text, money, expr.DecimalOf(38, 10), expr.DecimalOf(3, 2), expr.DecimalOf(18, 0),
		expr.Of(expr.Float), expr.Of(expr.Double), expr.Of(expr.TinyInt), expr.Of(expr.BigInt), expr.Of(expr.Timestamp), expr.Of(expr.TimestampLTZ),
	} {
		taken := 0
		for _, reader := range []*expr.Reader{expr.NewReader(kind, nil), expr.NewReader(kind, tokyo)} {
			for _, spelt := range texts {
				if quick, ok := reader.Plain([]byte(spelt)); ok {
					general, err := reader.Text([]byte(spelt))
					require.NoError(t, err)
					require.Equal(t, general, quick, "%q as %s", spelt, kind)
					taken++
				}
			}
		}
		require.Positive(t, taken, "Plain took no %s", kind)
	}
}
