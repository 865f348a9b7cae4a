package sql

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/cespare/xxhash/v2"

	"example.com/tidemark/internal/cli/subcommand"
)

// keptRows gathers the rows for --late or --rejected in a temporary file, so that theirs appears whole or not at all.
// Without the flag it keeps nothing.
type keptRows struct {
	file *os.File
	out  *bufio.Writer
	// atRisk has a hash of each line of the file that is to be replaced, until the input shows the same line.
	// Our file holds rows as they came, so only this tells it from an export that the flag names by mistake.
	atRisk map[uint64]struct{}
}

// hasJSONLine lets a file that cannot be ours be refused before any work is done.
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
	if !call.Bool("force") {
		if err := k.readExisting(call.String(flag)); err != nil {
			return fmt.Errorf("--%s: %w", flag, err)
		}
	}
	file, err := os.CreateTemp("", "tidemark-rows-")
	if err != nil {
		return fmt.Errorf("--%s: no room for a temporary file (set TMPDIR): %w", flag, err)
	}
	_ = os.Remove(file.Name()) // Removed while open, so that a killed process leaves no rows behind.
	k.file, k.out = file, bufio.NewWriter(file)
	return nil
}

func (k *keptRows) readExisting(path string) error {
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	k.atRisk = map[uint64]struct{}{}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, math.MaxInt)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			k.atRisk[xxhash.Sum64(line)] = struct{}{}
		}
	}
	return lines.Err()
}

// see takes every row, kept or not.
func (k *keptRows) see(row []byte) {
	if len(k.atRisk) == 0 {
		return
	}
	for line := range bytes.Lines(row) {
		delete(k.atRisk, xxhash.Sum64(bytes.TrimSpace(line)))
	}
}

// checkNothingIsLost is for the end of the input.
func (k *keptRows) checkNothingIsLost(call *subcommand.Call, flag string) error {
	if len(k.atRisk) == 0 {
		return nil
	}
	return fmt.Errorf("--%s %s: it holds rows that this input lacks, and is kept: this flag names a file to write, so name another, or add --force", flag, call.String(flag))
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
