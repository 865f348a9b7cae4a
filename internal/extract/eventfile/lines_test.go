package eventfile

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// allChunks keeps the chunks to the end, to catch a buffer that was used again.
func allChunks(t testing.TB, r *lineReader) (chunks []Chunk) {
	r.nextLine = 1
	for {
		chunk, err := r.next()
		if err != nil {
			require.Equal(t, io.EOF, err)
			return chunks
		}
		chunks = append(chunks, chunk)
	}
}

func TestLinesFlagWhatAFailureCutShort(t *testing.T) {
	broken := errors.New("broken")
	chunks := allChunks(t, &lineReader{source: io.MultiReader(strings.NewReader("12\n34"), iotest.ErrReader(broken)), size: 16, longestLine: 16})
	require.Len(t, chunks, 2)
	assert.Equal(t, Chunk{Text: []byte("12\n"), FirstLine: 1}, chunks[0])
	assert.Equal(t, "34... (cut by a failed read)", string(chunks[1].Text))
	assert.EqualValues(t, 2, chunks[1].FirstLine)
	assert.ErrorIs(t, chunks[1].Err, broken)
}

type watchedReader struct {
	io.Reader
	watch func()
}

func (r watchedReader) Read(into []byte) (int, error) {
	r.watch()
	return r.Reader.Read(into)
}

func TestAnEndlessLineIsCutInBoundedMemory(t *testing.T) {
	r := &lineReader{size: 1 << 12, longestLine: 1 << 16}
	mostHeld := 0
	spaces := watchedReader{repeated(" ", 1<<23), func() { mostHeld = max(mostHeld, len(r.head)*r.size) }}
	r.source = io.MultiReader(strings.NewReader("1\n{}"), spaces, strings.NewReader("\n3\n"))

	chunks := allChunks(t, r)
	require.Len(t, chunks, 3)
	assert.Equal(t, "{}"+strings.Repeat(" ", excerptBytes-2)+"... (cut from 8388610 bytes)", string(chunks[1].Text))
	assert.EqualValues(t, 2, chunks[1].FirstLine)
	assert.EqualValues(t, 1<<23+2, chunks[1].Err.CutFrom)
	assert.False(t, json.Valid(chunks[1].Text))
	assert.Equal(t, Chunk{Text: []byte("3\n"), FirstLine: 3}, chunks[2])
	assert.LessOrEqual(t, mostHeld, 1<<16+1<<12)
}

func FuzzChunksKeepEveryLine(f *testing.F) {
	f.Add("a\nbb\r\n\nccc", uint8(3), uint8(0))
	f.Add("short\n"+strings.Repeat("long", 20)+"\nshort\n"+strings.Repeat("x", 34), uint8(7), uint8(1))
	f.Add(strings.Repeat("x", 32)+"\r\n"+strings.Repeat("y", 40), uint8(0), uint8(2))
	f.Fuzz(func(t *testing.T, file string, size, manner uint8) {
		const longestLine = 32
		source := []func(io.Reader) io.Reader{iotest.DataErrReader, iotest.OneByteReader, iotest.HalfReader}[manner%3](strings.NewReader(file))
		lines, next := strings.SplitAfter(file, "\n"), int64(0)
		for _, chunk := range allChunks(t, &lineReader{source: source, size: 1 + int(size%32), longestLine: longestLine}) {
			require.Equal(t, next+1, chunk.FirstLine)
			if chunk.Err != nil {
				require.Len(t, strings.TrimSuffix(lines[next], "\n"), int(chunk.Err.CutFrom))
				require.Greater(t, len(strings.TrimSuffix(strings.TrimSuffix(lines[next], "\n"), "\r")), longestLine)
				next++
				continue
			}
			for line := range strings.Lines(string(chunk.Text)) {
				require.Equal(t, lines[next], line)
				next++
			}
		}
		require.Empty(t, strings.Join(lines[next:], ""))
	})
}
