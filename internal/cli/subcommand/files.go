package subcommand

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/cli/replay"
)

// values collects each use of a flag. The library's own list would cut a path at its commas.
type values []string

func (v *values) Set(text string) error { *v = append(*v, text); return nil }

func (v *values) String() string { return strings.Join(*v, " ") }

// ListFlag is a flag that may be given many times.
func ListFlag(name, usage string) cli.Flag {
	return &cli.GenericFlag{Name: name, Usage: usage, Value: new(values)}
}

// List gives the values of a ListFlag.
func (c *Call) List(flag string) []string {
	if list, ok := c.Generic(flag).(*values); ok {
		return *list
	}
	return nil
}

// file is an input whose reading shows as progress. It is opened at the first read, so that a glob holds one descriptor at a time.
type file struct {
	// path is - for standard input.
	path     string
	stdin    io.Reader
	open     *os.File
	progress *Progress
}

// Files finds the inputs that paths or globs name, in order. No output may replace one.
func (c *Call) Files(patterns ...string) (files []replay.File, err error) {
	for _, pattern := range patterns {
		paths, err := c.expand(pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			files = append(files, &file{path: path, stdin: c.App.Reader, progress: c.Progress})
		}
	}
	return files, nil
}

// FilesOf is Files for the values of a ListFlag.
func (c *Call) FilesOf(flag string) ([]replay.File, error) {
	files, err := c.Files(c.List(flag)...)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return files, nil
}

func (c *Call) expand(pattern string) (paths []string, err error) {
	if pattern == "-" {
		if c.readsStdin {
			return nil, errors.New("two inputs cannot both be standard input")
		}
		c.readsStdin = true
		if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
			c.addInput(info)
		}
		return []string{pattern}, nil
	}
	matches := []string{pattern}
	if _, err := os.Stat(pattern); err != nil && strings.ContainsAny(pattern, "*?[") {
		matches, err = filepath.Glob(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
	}
	paths, err = c.filesUnder(matches)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s matches no file", pattern)
	}
	return paths, err
}

// filesUnder reads a directory as Flink does: at any depth, without the names that start with a dot or an underscore.
func (c *Call) filesUnder(paths []string) (files []string, err error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			c.addInput(info)
			files = append(files, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		var visible []string
		for _, entry := range entries {
			if !strings.ContainsAny(entry.Name()[:1], "._") {
				visible = append(visible, filepath.Join(path, entry.Name()))
			}
		}
		inner, err := c.filesUnder(visible)
		if err != nil {
			return nil, err
		}
		files = append(files, inner...)
	}
	return files, nil
}

func (c *Call) addInput(info os.FileInfo) {
	c.inputs = append(c.inputs, info)
	c.Progress.expect(info.Size())
}

// Name is what @path gives.
func (f *file) Name() string { return f.path }

func (f *file) Read(out []byte) (n int, err error) {
	source := f.stdin
	if f.path != "-" {
		if f.open == nil {
			f.open, err = os.Open(f.path)
			if err != nil {
				return 0, err
			}
		}
		source = f.open
	}
	n, err = source.Read(out)
	f.progress.advance(n)
	return n, err
}

// Close does nothing to standard input, or to a file that was never read.
func (f *file) Close() error {
	if f.open == nil {
		return nil
	}
	return f.open.Close()
}
