package shortnumber

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseAgreesWithStrconv(t *testing.T) {
	const alphabet = "01234567890123456789012345678901234567890123456789....../:-e \x00\x8a\xff"
	random, form, read := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`^\d+(\.\d+)?$`), 0
	for range 200_000 {
		text := make([]byte, random.IntN(1+random.IntN(MaxBytes+3)))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		units, scale, ok := Parse(text)
		require.Equal(t, form.Match(text) && len(text) <= MaxBytes, ok, "%q", text)
		if ok {
			whole, fraction, _ := strings.Cut(string(text), ".")
			want, err := strconv.ParseInt(whole+fraction, 10, 64)
			require.NoError(t, err)
			require.Equal(t, [2]int64{want, int64(len(fraction))}, [2]int64{units, int64(scale)}, "%q", text)
			read++
		}
	}
	require.Greater(t, read, 10_000)
}

func BenchmarkParse(b *testing.B) {
	random, amounts := rand.New(rand.NewPCG(1, 2)), make([][]byte, 1<<16)
	for i := range amounts {
		amounts[i] = strconv.AppendFloat(nil, 200*random.Float64(), 'f', 2, 64)
	}
	for name, parse := range map[string]func([]byte) (int64, int, bool){"by word": Parse, "by byte": parseByByte} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				parse(amounts[i&(1<<16-1)])
			}
		})
	}
}
