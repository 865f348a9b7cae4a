package reconcile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/extract/eventfile"
)

// readLines visits each line of a file that is not blank. A CSV's rows come as JSON objects.
func readLines(file replay.File, options eventfile.Options, visit func(line []byte, number int64, isCSV bool) error) error {
	defer func() { _ = file.Close() }()
	lines, err := eventfile.NewReader(file, options)
	if err != nil {
		return err
	}
	for {
		chunk, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if chunk.Err != nil {
			return fmt.Errorf("line %d: %w", chunk.FirstLine, chunk.Err)
		}
		number := chunk.FirstLine - 1
		for line := range bytes.Lines(chunk.Text) {
			number++
			line = bytes.TrimSpace(line)
			if len(line) == 0 {
				continue
			}
			if err := visit(line, number, lines.IsCSV()); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
}
