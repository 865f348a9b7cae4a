package plugin

import (
	"bytes"
	"context"
	"encoding/json"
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
)

func scanLineChunks(t testing.TB, settings lineChunks, source io.Reader) service.BatchScanner {
	scanner, err := settings.Create(io.NopCloser(source), func(context.Context, error) error { return nil }, nil)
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
	scanner := scanLineChunks(t, lineChunks{size: defaultChunkBytes, longestLine: longestWholeLine}, reader)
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
	chunks, err := allLineChunks(t, scanLineChunks(t, lineChunks{size: 16, longestLine: 16}, source))
	require.ErrorIs(t, err, broken)
	require.Len(t, chunks, 2)
	assert.Equal(t, lineChunk{text: "12\n", first: 1}, chunks[0])
	assert.Equal(t, "34... (cut by a failed read)", chunks[1].text)
	assert.EqualValues(t, 2, chunks[1].first)
}

type endlessSpaces struct{ watch func() }

func (r endlessSpaces) Read(into []byte) (int, error) {
	r.watch()
	return copy(into, bytes.Repeat([]byte{' '}, len(into))), nil
}

func TestLineChunksCutAnEndlessLineInBoundedMemory(t *testing.T) {
	scanner := &lineChunkScanner{lineChunks: lineChunks{size: 1 << 12, longestLine: 1 << 16}, nextLine: 1}
	mostHeld := 0
	spaces := endlessSpaces{watch: func() { mostHeld = max(mostHeld, len(scanner.head)*scanner.size) }}
	scanner.source = io.NopCloser(io.MultiReader(strings.NewReader("1\n{}"), io.LimitReader(spaces, 1e7), strings.NewReader("\n3\n")))

	chunks, err := allLineChunks(t, service.AutoAggregateBatchScannerAcks(scanner, nil))
	require.ErrorIs(t, err, io.EOF)
	require.Len(t, chunks, 3)
	assert.Equal(t, lineChunk{text: "{}" + strings.Repeat(" ", keptOfCutLine-2) + "... (cut from 10000002 bytes)", first: 2, cutFrom: 1e7 + 2}, chunks[1])
	assert.False(t, json.Valid([]byte(chunks[1].text)))
	assert.Equal(t, lineChunk{text: "3\n", first: 3}, chunks[2])
	assert.LessOrEqual(t, mostHeld, scanner.longestLine+scanner.size)
}

func FuzzLineChunksKeepEveryLine(f *testing.F) {
	f.Add("a\nbb\r\n\nccc", uint8(3), uint8(0))
	f.Add("short\n"+strings.Repeat("long", 20)+"\nshort\n"+strings.Repeat("x", 34), uint8(7), uint8(1))
	f.Add(strings.Repeat("x", 32)+"\r\n"+strings.Repeat("y", 40), uint8(0), uint8(2))
	f.Fuzz(func(t *testing.T, file string, size, manner uint8) {
		settings := lineChunks{size: 1 + int(size%32), longestLine: 32}
		source := []func(io.Reader) io.Reader{iotest.DataErrReader, iotest.OneByteReader, iotest.HalfReader}[manner%3](strings.NewReader(file))
		chunks, err := allLineChunks(t, scanLineChunks(t, settings, source))
		require.ErrorIs(t, err, io.EOF)

		lines, next := strings.SplitAfter(file, "\n"), int64(0)
		for _, chunk := range chunks {
			require.Equal(t, next+1, chunk.first)
			if chunk.cutFrom > 0 {
				require.Len(t, strings.TrimSuffix(lines[next], "\n"), int(chunk.cutFrom))
				require.Greater(t, len(strings.TrimSuffix(strings.TrimSuffix(lines[next], "\n"), "\r")), settings.longestLine)
				next++
				continue
			}
			for line := range strings.Lines(chunk.text) {
				require.Equal(t, lines[next], line)
				next++
			}
		}
		require.Empty(t, strings.Join(lines[next:], ""))
	})
}

func BenchmarkLineChunks(b *testing.B) {
	file := bytes.Repeat([]byte(strings.Repeat("x", 120)+"\n"), 100_000)
	for _, size := range []int{64 << 10, defaultChunkBytes, 4 << 20} {
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				scanner := scanLineChunks(b, lineChunks{size: size, longestLine: longestWholeLine}, bytes.NewReader(file))
				for err := error(nil); err == nil; {
					_, _, err = scanner.NextBatch(b.Context())
				}
			}
		})
	}
}
