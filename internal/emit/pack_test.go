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

// contents is all of a message that a stored batch must keep.
type contents struct {
	kind           emit.Kind
	count          int
	key, body, err string
	metadata       map[string]any
}

func contentsOf(messages []emit.Message) (all []contents) {
	for _, message := range messages {
		c := contents{kind: message.Kind, count: message.Count, key: message.Key, body: bodyOf(message.Payload), metadata: map[string]any{}}
		if err := message.Payload.GetError(); err != nil {
			c.err = "error: " + err.Error()
		}
		_ = message.Payload.MetaWalkMut(func(name string, value any) error {
			c.metadata[name] = value
			return nil
		})
		all = append(all, c)
	}
	return all
}

func assorted() []emit.Message {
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
	return []emit.Message{
		{Kind: emit.Result, Payload: service.NewMessage([]byte("{}\n{}")), Key: `"eu"`, Count: 2},
		{Kind: emit.Late, Payload: structured, Count: 1},
		{Kind: emit.Rejected, Payload: rejected, Count: 1},
	}
}

func TestStoredBatchKeepsBytesMetadataAndErrors(t *testing.T) {
	many := assorted()
	for i := range 3000 {
		many = append(many, results(fmt.Sprint("k", i, strings.Repeat("-", i%500)))...)
	}
	var packer emit.Packer
	for _, messages := range [][]emit.Message{many, assorted()} {
		packed := packer.Pack(messages)
		unpacked, err := emit.Unpack(packed)
		require.NoError(t, err)
		clear(packed) // A store only lends it.
		assert.Equal(t, contentsOf(messages), contentsOf(unpacked))
	}
}

func TestMetadataOfOtherTypesReadsTheSame(t *testing.T) {
	messages := results("a0")
	values := map[string]any{"uint64": uint64(math.MaxUint64), "int32": int32(7), "nan": float32(math.NaN())}
	for name, value := range values {
		messages[0].Payload.MetaSetMut(name, value)
	}
	unpacked, err := emit.Unpack(new(emit.Packer).Pack(messages))
	require.NoError(t, err)
	for name, value := range values {
		text, _ := unpacked[0].Payload.MetaGet(name)
		assert.Equal(t, fmt.Sprint(value), text)
	}
}

func TestShortenedStoredBatchIsRefused(t *testing.T) {
	packed := new(emit.Packer).Pack(assorted())
	for size := 1; size < len(packed); size++ {
		_, err := emit.Unpack(packed[:size])
		require.ErrorIs(t, err, wire.ErrDamaged, size)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(bytes.Clone(new(emit.Packer).Pack(assorted())))
	f.Add(bytes.Clone(new(emit.Packer).Pack(results("a0", "a1"))))
	f.Fuzz(func(t *testing.T, packed []byte) {
		messages, err := emit.Unpack(packed)
		if err != nil {
			require.ErrorIs(t, err, wire.ErrDamaged)
			return
		}
		again, err := emit.Unpack(new(emit.Packer).Pack(messages))
		require.NoError(t, err)
		require.Len(t, again, len(messages))
		for i, message := range messages {
			require.Equal(t, message.Kind.String(), again[i].Kind.String())
			require.Equal(t, bodyOf(message.Payload), bodyOf(again[i].Payload))
		}
	})
}
