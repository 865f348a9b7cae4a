package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Zones must load on machines that have no zone database.

	"github.com/Jeffail/gabs/v2"
	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"gopkg.in/yaml.v3"

	"example.com/tidemark/windowing"
)

const off = "off"

// fields reads a config's values by dotted path, and collects what is wrong with them.
// The host has filled in the defaults, so a field counts as set when it differs from its own.
type fields struct {
	tree *gabs.Container
	// compile is nil under lint, where the host checks Bloblang itself.
	compile  func(path ...string) (*bloblang.Executor, error)
	visited  map[string]bool
	problems []string
}

func newFields(tree any) *fields {
	return &fields{tree: gabs.Wrap(tree), visited: map[string]bool{}}
}

func (f *fields) refuse(format string, args ...any) {
	f.problems = append(f.problems, fmt.Sprintf(format, args...))
}

// get returns the zero value for a field that is absent.
func get[T any](f *fields, path string) T {
	f.visited[path] = true
	value, _ := f.tree.Path(path).Data().(T)
	return value
}

func (f *fields) text(path string) string { return get[string](f, path) }

// has reports whether a field with no default is given. Null, as `create` writes it, is not.
func (f *fields) has(path string) bool {
	value := get[any](f, path)
	if node, ok := value.(*yaml.Node); ok {
		return node.ShortTag() != "!!null"
	}
	return value != nil
}

// choice ignores case, as the host's own check of options does.
func (f *fields) choice(path string, options ...string) string {
	chosen := strings.ToLower(f.text(path))
	if !slices.Contains(options, chosen) {
		f.refuse("%s %q is unknown: use one of %s", path, f.text(path), strings.Join(options, ", "))
	}
	return chosen
}

// scalar spells a value whether it was quoted or not, and is empty for null.
func (f *fields) scalar(path string) string {
	if value := get[any](f, path); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

func (f *fields) flag(path string) bool {
	on, err := strconv.ParseBool(f.scalar(path))
	if err != nil && !f.isOff(path) {
		f.refuse("%s is %q: write true or false", path, f.scalar(path))
	}
	return on
}

func (f *fields) number(path string) float64 {
	text := f.scalar(path)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil && text != "" {
		f.refuse("%s %q is not a number: write it in digits alone", path, text)
		return 0
	}
	return number
}

func (f *fields) whole(path string) int {
	number := f.number(path)
	if number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
		f.refuse("%s is %s: write a whole number, at most %d", path, f.scalar(path), math.MaxInt32)
		return 0
	}
	return int(number)
}

func (f *fields) positive(path string) int {
	before := len(f.problems)
	number := f.whole(path)
	if number < 1 && len(f.problems) == before {
		f.refuse("%s is %d: set it to 1 or more, or remove it for the default", path, number)
	}
	return number
}

func (f *fields) period(path string) windowing.Period {
	return parseField(f, path, parsePeriod)
}

func (f *fields) signedDuration(path string) time.Duration {
	return parseField(f, path, ParseDuration)
}

func (f *fields) duration(path string) time.Duration {
	length := f.signedDuration(path)
	if length < 0 {
		f.refuse("%s is negative: give a length of time, such as 5m", path)
	}
	return length
}

// durationOrOff returns zero for off.
func (f *fields) durationOrOff(path string) time.Duration {
	if f.isOff(path) {
		return 0
	}
	return f.duration(path)
}

// sizeOrOff returns a number of bytes, or zero for off.
func (f *fields) sizeOrOff(path string) int64 {
	text := f.scalar(path)
	if text == "" || f.isOff(path) {
		return 0
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(number, 'f', -1, 64) // YAML reads 1e9 as a number.
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size >= math.MaxInt64 {
		f.refuse("%s %q is not a size above zero: write one such as 512MiB, or off", path, f.scalar(path))
		return 0
	}
	return int64(size)
}

func (f *fields) isOff(path string) bool { return strings.EqualFold(f.text(path), off) }

// parseField returns the zero value for an empty field.
func parseField[T any](f *fields, path string, parse func(string) (T, error)) (value T) {
	text := f.text(path)
	if text == "" {
		return value
	}
	value, err := parse(text)
	if err != nil {
		f.refuse("%s %q %v", path, text, err)
	}
	return value
}

// zone returns nil for an empty field.
func (f *fields) zone(path string) *time.Location {
	name := f.text(path)
	switch strings.ToLower(name) {
	case "":
		return nil
	case "utc", "etc/utc":
		return time.UTC
	case "local", "localtime":
		f.refuse("%s %q would give each machine its own results: name the zone, such as Europe/Berlin", path, name)
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		f.refuse("%s %q is not a known time zone: use an IANA name with its capitals, such as America/New_York or UTC", path, name)
	}
	return zone
}

// mapping returns nil for an empty field.
func (f *fields) mapping(path string) *Mapping {
	text := f.text(path)
	if strings.TrimSpace(text) == "" {
		return nil
	}
	mapping := &Mapping{Field: path, Text: text}
	if f.compile != nil {
		var err error
		mapping.Executor, err = f.compile(strings.Split(path, ".")...)
		if err != nil {
			f.refuse("%v", err)
		}
	}
	return mapping
}

// refuseUnvisited reports the fields under node that nothing has read.
func (f *fields) refuseUnvisited(prefix string, node any) {
	switch node := node.(type) {
	case []any:
		for i, element := range node {
			f.refuseUnvisited(prefix+strconv.Itoa(i)+".", element)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			path := prefix + name
			_, isList := node[name].([]any)
			switch {
			case f.visitedUnder(path), isList && f.visited[path]:
				f.refuseUnvisited(path+".", node[name])
			case !f.visited[path]:
				f.refuse("field %q is not recognised: check its spelling and its indentation", path)
			}
		}
	}
}

func (f *fields) visitedUnder(parent string) bool {
	for path := range f.visited {
		if strings.HasPrefix(path, parent+".") {
			return true
		}
	}
	return false
}
