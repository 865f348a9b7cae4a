package subcommand

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/tidemark/internal/observe/printable"
)

// output is a file that appears whole or not at all.
type output struct {
	flag, path string
	// inPlace marks a device or a pipe, which a rename would replace.
	inPlace bool
	write   func(io.Writer) error
	// draft is the finished file under another name.
	draft string
}

// Output checks, before any work is done, the file that a flag names. Call it after Files.
// Finish fills it with write. isOurs is shown the start of a file that exists, and says whether
// an earlier call wrote it. Without the flag it does nothing.
func (c *Call) Output(flag string, isOurs func(head []byte) bool, write func(io.Writer) error) error {
	if !c.IsSet(flag) {
		return nil
	}
	o := &output{flag: flag, path: c.String(flag), write: write}
	if err := c.check(o, isOurs); err != nil {
		return fmt.Errorf("--%s %s: %w", flag, c.String(flag), err)
	}
	c.outputs = append(c.outputs, o)
	return nil
}

// head is the start of a file, and empty if that cannot be read.
func head(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return text
}

func (c *Call) check(o *output, isOurs func(head []byte) bool) error {
	if o.path == "" || o.path == "-" {
		return errors.New("name a file, since the report goes to standard output")
	}
	if info, err := os.Stat(o.path); err == nil {
		if info.IsDir() {
			return errors.New("it is a directory: name a file")
		}
		o.inPlace = !info.Mode().IsRegular()
		if o.inPlace {
			return nil
		}
		if stdout, err := os.Stdout.Stat(); err == nil && os.SameFile(info, stdout) {
			return errors.New("the report goes to it: name another file")
		}
		if slices.ContainsFunc(c.inputs, func(input os.FileInfo) bool { return os.SameFile(info, input) }) {
			return errors.New("it is one of the inputs, and would be lost: name another file")
		}
		if !c.Bool("force") && info.Size() > 0 && !isOurs(head(o.path)) {
			return errors.New("it holds something that this command did not write, and is kept: this flag names a file to write, so name another, or add --force")
		}
		o.path, err = filepath.EvalSymlinks(o.path)
		if err != nil {
			return err
		}
	}
	folder, err := filepath.Abs(filepath.Dir(o.path))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return err
	}
	o.path = filepath.Join(folder, filepath.Base(o.path))
	for _, other := range c.outputs {
		if other.path == o.path {
			return fmt.Errorf("--%s names it too: name another file", other.flag)
		}
	}
	return nil
}

// WriteOutputs gives the outputs their names only once all are written.
func (c *Call) WriteOutputs() error {
	for _, o := range c.outputs {
		c.Progress.Show("writing " + printable.Escape(o.path))
		if err := o.fill(); err != nil {
			return fmt.Errorf("--%s: %w", o.flag, err)
		}
	}
	for _, o := range c.outputs {
		if o.inPlace {
			continue
		}
		if err := os.Rename(o.draft, o.path); err != nil {
			return fmt.Errorf("--%s: %w", o.flag, err)
		}
		o.draft = ""
	}
	c.Progress.Clear()
	return nil
}

// Finish writes the outputs, then prints the report: as JSON if asked, and else with text.
func (c *Call) Finish(report any, text func(io.Writer)) error {
	if err := c.WriteOutputs(); err != nil {
		return err
	}
	out := bufio.NewWriter(c.App.Writer)
	if c.Bool("json") {
		encoded, err := json.MarshalIndent(report, "", "  ")
		if err != nil {
			return err
		}
		// encoding/json leaves some control characters in strings, and a terminal would act on them.
		for line := range strings.SplitSeq(string(encoded), "\n") {
			_, _ = io.WriteString(out, printable.Escape(line)+"\n")
		}
	} else {
		text(out)
	}
	return out.Flush()
}

func (o *output) fill() error {
	path, flags := o.path, os.O_WRONLY
	if !o.inPlace {
		path, flags = filepath.Join(filepath.Dir(o.path), ".tidemark-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL
	}
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(o.path); err == nil {
		mode = info.Mode().Perm()
	}
	file, err := os.OpenFile(path, flags, mode)
	if err != nil {
		return err
	}
	if !o.inPlace {
		o.draft = path
	}
	out := bufio.NewWriter(file)
	err = errors.Join(o.write(out), out.Flush())
	if err == nil && !o.inPlace {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (c *Call) discardOutputs() {
	for _, o := range c.outputs {
		if o.draft != "" {
			_ = os.Remove(o.draft)
		}
	}
}
