package emit_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/store/wire"
)

// contents is all of a letter that a parcel must keep.
type contents struct {
	kind           emit.Kind
	count          int
	key, body, err string
	metadata       map[string]any
}

func contentsOf(letters []emit.Letter) (all []contents) {
	for _, letter := range letters {
		c := contents{kind: letter.Kind, count: letter.Count, key: letter.Key, body: bodyOf(letter.Message), metadata: map[string]any{}}
		if err := letter.Message.GetError(); err != nil {
			c.err = "error: " + err.Error()
		}
		_ = letter.Message.MetaWalkMut(func(name string, value any) error {
			c.metadata[name] = value
			return nil
		})
		all = append(all, c)
	}
	return all
}

func assorted() []emit.Letter {
	rejected := service.NewMessage([]byte("\xff\x00 not text"))
	rejected.SetError(errors.New("timestamp_mapping: missing"))
	for name, value := range map[string]any{
		"": "", "text": "é", "bytes": []byte{0, 1}, "int": -3, "int64": int64(math.MinInt64), "float": math.Inf(-1),
		"time": time.Unix(1, 2).UTC(), "flag": true, "null": nil, "list": []any{"a", json.Number("1.10")},
	} {
		rejected.MetaSetMut(name, value)
	}
	structured := service.NewMessage(nil)
	structured.SetStructured(map[string]any{"a": "b"})
	return []emit.Letter{
		{Kind: emit.Result, Message: service.NewMessage([]byte("{}\n{}")), Key: `"eu"`, Count: 2},
		{Kind: emit.Late, Message: structured, Count: 1},
		{Kind: emit.Rejected, Message: rejected, Count: 1},
	}
}

func TestParcelKeepsBytesMetadataAndErrors(t *testing.T) {
	many := assorted()
	for i := range 3000 {
		many = append(many, results(fmt.Sprint("k", i, strings.Repeat("-", i%500)))...)
	}
	var packer emit.Packer
	for _, letters := range [][]emit.Letter{many, assorted()} {
		parcel := packer.Pack(letters)
		unpacked, err := emit.Unpack(parcel)
		require.NoError(t, err)
		clear(parcel) // A store only lends it.
		assert.Equal(t, contentsOf(letters), contentsOf(unpacked))
	}
}

func TestMetadataOfOtherTypesReadsTheSame(t *testing.T) {
	letters := results("a0")
	values := map[string]any{"uint64": uint64(math.MaxUint64), "int32": int32(7), "nan": float32(math.NaN())}
	for name, value := range values {
		letters[0].Message.MetaSetMut(name, value)
	}
	unpacked, err := emit.Unpack(new(emit.Packer).Pack(letters))
	require.NoError(t, err)
	for name, value := range values {
		text, _ := unpacked[0].Message.MetaGet(name)
		assert.Equal(t, fmt.Sprint(value), text)
	}
}

func TestShortenedParcelIsRefused(t *testing.T) {
	parcel := new(emit.Packer).Pack(assorted())
	for size := 1; size < len(parcel); size++ {
		_, err := emit.Unpack(parcel[:size])
		require.ErrorIs(t, err, wire.ErrDamaged, size)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(bytes.Clone(new(emit.Packer).Pack(assorted())))
	f.Add(bytes.Clone(new(emit.Packer).Pack(results("a0", "a1"))))
	f.Fuzz(func(t *testing.T, parcel []byte) {
		letters, err := emit.Unpack(parcel)
		if err != nil {
			require.ErrorIs(t, err, wire.ErrDamaged)
			return
		}
		again, err := emit.Unpack(new(emit.Packer).Pack(letters))
		require.NoError(t, err)
		require.Len(t, again, len(letters))
		for i, letter := range letters {
			require.Equal(t, letter.Kind.String(), again[i].Kind.String())
			require.Equal(t, bodyOf(letter.Message), bodyOf(again[i].Message))
		}
	})
}
