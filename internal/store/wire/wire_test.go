package wire_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store/wire"
)

func sample() []byte {
	return wire.AppendBytes(wire.AppendBool(wire.AppendInts(nil, math.MinInt64, math.MaxInt64), true), "text")
}

func read(in *wire.Reader) []any { return []any{in.Int(), in.Int(), in.Bool(), string(in.Bytes())} }

func TestReadsWhatWasWritten(t *testing.T) {
	in := wire.NewReader(sample())
	require.Equal(t, []any{int64(math.MinInt64), int64(math.MaxInt64), true, "text"}, read(in))
	require.NoError(t, in.Finish())
}

func TestTheEncodingIsPinned(t *testing.T) {
	require.Equal(t, "\x01\xd8\x04\x00\x04ab", string(wire.AppendBytes(wire.AppendBool(wire.AppendInts(nil, -1, 300), false), "ab")))
}

func TestTooFewOrTooManyBytesAreDamage(t *testing.T) {
	whole := sample()
	longer := append(sample(), 0)
	for size := range len(longer) + 1 {
		if size != len(whole) {
			in := wire.NewReader(longer[:size])
			read(in)
			require.ErrorIs(t, in.Finish(), wire.ErrDamaged, "%d bytes", size)
		}
	}
}

func TestAnImpossibleLengthIsDamageAndStaysSo(t *testing.T) {
	for _, data := range [][]byte{wire.AppendInts(nil, -1, 7), wire.AppendInts(nil, 1<<60, 7), bytes.Repeat([]byte{0xff}, 12)} {
		in := wire.NewReader(data)
		require.Empty(t, in.Bytes())
		require.Zero(t, in.Int())
		require.Empty(t, in.Rest())
		require.ErrorIs(t, in.Finish(), wire.ErrDamaged)
	}
}

func TestAppendingToBytesLeavesTheDataAlone(t *testing.T) {
	in := wire.NewReader(wire.AppendInts(wire.AppendBytes(nil, "a"), 7))
	require.Equal(t, "ab", string(append(in.Bytes(), 'b')))
	require.EqualValues(t, 7, in.Int())
}
