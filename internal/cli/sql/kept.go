package sql

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"

	"example.com/tidemark/internal/cli/subcommand"
)

// keptRows gathers the rows for --late or --rejected in a temporary file, so that theirs appears whole or not at all.
// Without the flag it keeps nothing.
type keptRows struct {
	file *os.File
	out  *bufio.Writer
}

// hasJSONLine is all that tells our file from another, since it holds the rows as they came.
func hasJSONLine(head []byte) bool {
	return bytes.HasPrefix(head, []byte(`{"`)) || bytes.Contains(head, []byte("\n{\""))
}

func (k *keptRows) open(call *subcommand.Call, flag string) error {
	if !call.IsSet(flag) {
		return nil
	}
	if err := call.Output(flag, hasJSONLine, k.copyTo); err != nil {
		return err
	}
	file, err := os.CreateTemp("", "tidemark-rows-")
	if err != nil {
		return fmt.Errorf("--%s: no room for a temporary file (set TMPDIR): %w", flag, err)
	}
	_ = os.Remove(file.Name()) // Removed while open, so that a killed process leaves no rows behind.
	k.file, k.out = file, bufio.NewWriter(file)
	return nil
}

// add leaves an error of the file to copyTo.
func (k *keptRows) add(row []byte) {
	if k.out != nil {
		_, _ = k.out.Write(bytes.TrimRight(row, "\r\n"))
		_ = k.out.WriteByte('\n')
	}
}

func (k *keptRows) copyTo(out io.Writer) error {
	if err := k.out.Flush(); err != nil {
		return err
	}
	if _, err := k.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := io.Copy(out, k.file)
	return err
}

func (k *keptRows) close() {
	if k.file != nil {
		_ = k.file.Close()
		_ = os.Remove(k.file.Name())
	}
}
