package eventfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format says how a file holds its events.
type Format string

// The formats.
const (
	Auto  Format = "auto"
	Lines Format = "lines"
	JSON  Format = "json"
	CSV   Format = "csv"
)

// Options are the fields of the event_file scanner, and the flags of the commands.
// What is left at its zero value is found from the file.
type Options struct {
	Format Format `yaml:"format"`
	// Path leads to the array of events in a JSON document, with dots between names.
	Path string `yaml:"path"`
	// Delimiter is one character. A tab may be written as tab or \t.
	Delimiter string `yaml:"delimiter"`
	// HeaderLine counts from 1.
	HeaderLine int `yaml:"header_line"`
	// Columns names the cells of a CSV with no header. With HeaderLine, it replaces that header.
	Columns  []string `yaml:"columns"`
	Encoding string   `yaml:"encoding"`

	// Warn, which may be nil, is told of what is read but may not be what the user expects.
	Warn func(warning string) `yaml:"-"`
}

// Validate names the first setting that cannot be used.
func (o *Options) Validate() error {
	delimiter := o.delimiter()
	switch {
	case !slices.Contains([]Format{"", Auto, Lines, JSON, CSV}, o.Format):
		return fmt.Errorf("format %q is unknown: use auto, lines, json or csv", o.Format)
	case utf8.RuneCountInString(delimiter) > 1 || strings.ContainsAny(delimiter, "\"\r\n\x00\ufffd"):
		return fmt.Errorf(`delimiter %q cannot separate cells: give one character that is no quote or line end, such as ";" or "\t"`, o.Delimiter)
	case o.HeaderLine < 0:
		return errors.New("header_line counts from 1: for a file with no header, set columns")
	case o.Path != "" && (o.Format == Lines || o.Format == CSV || o.describesCSV()):
		return errors.New("path is for format json, and does not go with delimiter, header_line or columns: remove one")
	case o.describesCSV() && (o.Format == Lines || o.Format == JSON):
		return fmt.Errorf("delimiter, header_line and columns are for format csv, not %s: remove them, or change format", o.Format)
	}
	_, err := o.decoder()
	return err
}

func (o *Options) describesCSV() bool {
	return o.Delimiter != "" || o.HeaderLine > 0 || len(o.Columns) > 0
}

func (o *Options) delimiter() string {
	if o.Delimiter == `\t` || o.Delimiter == "tab" {
		return "\t"
	}
	return o.Delimiter
}

func (o *Options) decoder() (transform.Transformer, error) {
	encoding, err := htmlindex.Get(cmp.Or(o.Encoding, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("encoding %q is unknown: use a name such as utf-8, windows-1252, utf-16le or shift_jis", o.Encoding)
	}
	if encoding == unicode.UTF8 {
		// Its decoder would replace invalid bytes, which must reject the event that reads them.
		return transform.Nop, nil
	}
	return encoding.NewDecoder(), nil
}

func (o *Options) warnf(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}
