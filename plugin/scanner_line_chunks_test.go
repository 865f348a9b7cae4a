package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/extract/eventfile"
)

func scanLineChunks(t testing.TB, size int, source io.Reader) service.BatchScanner {
	open := chunkScanners(func(source io.Reader, _ string) (*eventfile.Reader, error) {
		return eventfile.NewLineReader(source, size), nil
	})
	scanner, err := open.Create(io.NopCloser(source), func(context.Context, error) error { return nil }, nil)
	require.NoError(t, err)
	return scanner
}

type lineChunk struct {
	text           string
	first, cutFrom int64
}

func chunkOf(message *service.Message) (chunk lineChunk) {
	text, _ := message.AsBytes()
	first, _ := message.MetaGetMut(extract.MetaLineNumber)
	cutFrom, _ := message.MetaGetMut(extract.MetaCutLine)
	chunk.text, chunk.first = string(text), first.(int64)
	chunk.cutFrom, _ = cutFrom.(int64)
	return chunk
}

// allLineChunks looks at the messages only at the end, to catch a buffer that was reused.
func allLineChunks(t testing.TB, scanner service.BatchScanner) (chunks []lineChunk, err error) {
	var messages, batch service.MessageBatch
	for err == nil {
		batch, _, err = scanner.NextBatch(t.Context())
		messages = append(messages, batch...)
	}
	for _, message := range messages {
		chunks = append(chunks, chunkOf(message))
		require.Equal(t, chunkOf(message).cutFrom > 0 || strings.HasSuffix(chunkOf(message).text, "failed read)"), message.GetError() != nil)
	}
	return chunks, err
}

func TestLineChunksFromAConfig(t *testing.T) {
	spec := service.NewConfigSpec().Field(service.NewScannerField("scanner"))
	parsed, err := spec.ParseYAML("scanner: { line_chunks: { size: 8 } }", nil)
	require.NoError(t, err)
	creator, err := parsed.FieldScanner("scanner")
	require.NoError(t, err)
	for range 2 {
		scanner, err := creator.Create(io.NopCloser(strings.NewReader("a\n\nb\r\nccc\nd")), func(context.Context, error) error { return nil }, nil)
		require.NoError(t, err)
		chunks, err := allLineChunks(t, scanner)
		require.ErrorIs(t, err, io.EOF)
		assert.Equal(t, []lineChunk{{text: "a\n\nb\r\n", first: 1}, {text: "ccc\n", first: 4}, {text: "d", first: 5}}, chunks)
	}

	lints, err := service.NewEnvironment().NewComponentConfigLinter().LintYAML("scanner", []byte("line_chunks: { size: 0 }"))
	require.NoError(t, err)
	require.Len(t, lints, 1)
	assert.Contains(t, lints[0].What, "size is in bytes")
}

func TestLineChunksHoldNoLineBack(t *testing.T) {
	reader, writer := io.Pipe()
	scanner := scanLineChunks(t, eventfile.ChunkBytes, reader)
	for _, step := range []struct{ written, want string }{{"one\ntw", "one\n"}, {"o\n", "two\n"}} {
		go func() { _, _ = io.WriteString(writer, step.written) }()
		batch, _, err := scanner.NextBatch(t.Context())
		require.NoError(t, err)
		assert.Equal(t, step.want, chunkOf(batch[0]).text)
	}
}

func TestLineChunksFlagWhatAFailureCutShort(t *testing.T) {
	broken := errors.New("broken")
	source := io.MultiReader(strings.NewReader("12\n34"), iotest.ErrReader(broken))
	scanner := scanLineChunks(t, 16, source)
	chunks, err := allLineChunks(t, scanner)
	require.ErrorIs(t, err, broken)
	require.Len(t, chunks, 2)
	assert.Equal(t, lineChunk{text: "12\n", first: 1}, chunks[0])
	assert.Equal(t, "34... (cut by a failed read)", chunks[1].text)
	assert.EqualValues(t, 2, chunks[1].first)
	_, _, err = scanner.NextBatch(t.Context())
	assert.ErrorIs(t, err, io.EOF, "stdin asks again, and must then end")
}

func BenchmarkLineChunks(b *testing.B) {
	file := bytes.Repeat([]byte(strings.Repeat("x", 120)+"\n"), 100_000)
	for _, size := range []int{64 << 10, eventfile.ChunkBytes, 4 << 20} {
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				scanner := scanLineChunks(b, size, bytes.NewReader(file))
				for err := error(nil); err == nil; {
					_, _, err = scanner.NextBatch(b.Context())
				}
			}
		})
	}
}
