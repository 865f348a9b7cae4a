package eventfile

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestReleasingSomeChunksLeavesTheOthersWhole(t *testing.T) {
	var file strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&file, "%d%s\n", i, strings.Repeat("x", i*i%97*(i%3)))
	}
	for _, source := range []io.Reader{strings.NewReader(file.String()), iotest.HalfReader(strings.NewReader(file.String()))} {
		var texts [][]byte
		for reader := NewLineReader(source, 128); ; {
			chunk, err := reader.Next()
			if isEnd(err) {
				break
			}
			if len(texts)%3 > 0 {
				chunk.Text = []byte(string(chunk.Text))
				chunk.Release()
				chunk.Release()
			}
			texts = append(texts, chunk.Text)
		}
		var joined strings.Builder
		for _, text := range texts {
			joined.Write(text)
		}
		require.Equal(t, file.String(), joined.String())
	}
}
