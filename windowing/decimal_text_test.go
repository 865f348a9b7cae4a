package windowing

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShortDecimalsAreWrittenAsRationalsAre(t *testing.T) {
	check := func(units int64, scale int) {
		want := "before" + big.NewRat(units, powersOfTen[scale]).FloatString(scale)
		require.Equal(t, want, string(Decimal{units, &smallForms[scale]}.AppendJSON([]byte("before"))))
	}
	for scale := range 10 {
		for _, power := range powersOfTen[:10] {
			for _, units := range []int64{power - 1, power, power + 1, -power, 1 - power} {
				check(units, scale)
			}
		}
	}
	for half := range int64(10_000) {
		check(half*10_000+9_999-half, int(half%8))
	}
}

func BenchmarkAppendJSON(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	amounts := make([]Decimal, 1<<16)
	for i := range amounts {
		amounts[i] = Decimal{random.Int64N(powersOfTen[3+i%3]), &smallForms[2]}
	}
	random.Shuffle(len(amounts), func(i, j int) { amounts[i], amounts[j] = amounts[j], amounts[i] })
	var out []byte
	for i := 0; b.Loop(); i++ {
		out = amounts[i%len(amounts)].AppendJSON(out[:0])
	}
}
