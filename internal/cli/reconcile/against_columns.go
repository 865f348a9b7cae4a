package reconcile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// Our names for the columns that say which window a row is of.
const (
	startColumn, endColumn  = "window_start", "window_end"
	keyColumn, sourceColumn = "key", "source"
)

// renames maps one of our names to the report's. Only a key may have several.
type renames map[string][]string

// parseRenames takes the values of --column, which the command line has cut at each comma.
func parseRenames(pieces []string, aggregates []string) (renames, error) {
	known := append([]string{startColumn, endColumn, keyColumn, sourceColumn}, aggregates...)
	found, ours := renames{}, ""
	for _, piece := range pieces {
		name, theirs, isPair := strings.Cut(piece, "=")
		switch {
		case isPair && !slices.Contains(known, name):
			return nil, fmt.Errorf("--column %s: our name comes first, and is one of %s", piece, strings.Join(known, ", "))
		case isPair:
			ours = name
		case ours == keyColumn:
			theirs = piece
		default:
			return nil, fmt.Errorf("--column %q is not OURS=THEIRS, such as window_start=day or key=country,shop", piece)
		}
		if ours != keyColumn && found[ours] != nil {
			return nil, fmt.Errorf("--column gives %s twice, and only key can take several columns", ours)
		}
		found[ours] = append(found[ours], theirs)
	}
	return found, nil
}

// columns are the report's names for what we compare. One that it lacks is empty.
type columns struct {
	start, end, source string
	key, aggregates    []string
}

var separators = regexp.MustCompile(`[\s_-]+`)

// plainName makes "Window Start" meet window_start.
func plainName(name string) string {
	return separators.ReplaceAllString(strings.ToLower(strings.TrimSpace(name)), "_")
}

// header is the names that a report has.
type header []string

func (h header) find(name string) string {
	if slices.Contains(h, name) {
		return name
	}
	if i := slices.IndexFunc(h, func(theirs string) bool { return plainName(theirs) == plainName(name) }); i >= 0 {
		return h[i]
	}
	return ""
}

// findAll is nil unless the report has every name.
func (h header) findAll(names []string) (found []string) {
	for _, name := range names {
		found = append(found, h.find(name))
	}
	if slices.Contains(found, "") {
		return nil
	}
	return found
}

func (h header) lacks(what, example string) error {
	return fmt.Errorf("it has no column for %s: name it with --column %s. Its columns are %s", what, example, strings.Join(h, ", "))
}

// match finds the columns. keyFields are the names that the key's parts have in the events, and nil without a key.
func (h header) match(given renames, settings *engine.Config, hasKey bool, keyFields []string) (columns, error) {
	for _, ours := range slices.Sorted(maps.Keys(given)) {
		if h.findAll(given[ours]) == nil {
			return columns{}, fmt.Errorf("--column %s=%s names a column that it lacks. Its columns are %s", ours, strings.Join(given[ours], ","), strings.Join(h, ", "))
		}
	}
	find := func(ours string) string { return h.find(append(given[ours], ours)[0]) }
	c := columns{start: find(startColumn)}
	// Reports often end a day at 23:59:59, so the end is read only where the start does not name the window.
	if c.start == "" || settings.Windows.Kind == windowing.Cumulative {
		c.end = find(endColumn)
	}
	switch {
	case c.start == "" && c.end == "":
		return c, h.lacks("the start of the window", "window_start=THEIRS")
	case c.end == "" && settings.Windows.Kind == windowing.Cumulative:
		return c, h.lacks("the end of a cumulative window", "window_end=THEIRS")
	case !hasKey && given[keyColumn] != nil:
		return c, errors.New("--column names a key, and the config has no key_mapping")
	}
	for _, names := range [][]string{given[keyColumn], {keyColumn}, keyFields} {
		if hasKey && c.key == nil {
			c.key = h.findAll(names)
		}
	}
	if hasKey && c.key == nil {
		return c, h.lacks("the key", "key=THEIRS, or key=FIRST,SECOND for a list")
	}
	if settings.PerSource {
		c.source = find(sourceColumn)
		if c.source == "" {
			return c, h.lacks("the source", "source=THEIRS")
		}
	}
	for _, name := range settings.Names {
		c.aggregates = append(c.aggregates, find(name))
	}
	if strings.Join(c.aggregates, "") == "" {
		return c, h.lacks("any of "+strings.Join(settings.Names, ", "), settings.Names[0]+"=THEIRS")
	}
	return c, nil
}

var pathEnd = regexp.MustCompile(`\bthis\.(?:\w+\.)*?(\w+)(?:\.\w+\(|[^\w.]|$)`)

// fieldsOf gives the last name of each path in a mapping, in order.
func fieldsOf(mapping string) (names []string) {
	for _, match := range pathEnd.FindAllStringSubmatch(mapping, -1) {
		names = append(names, match[1])
	}
	return names
}

// keyIndex finds our key, as canonical JSON, from cells that may not show their type.
type keyIndex struct {
	known map[string]bool
	// byCells holds the keys by the text of their parts.
	byCells map[string][]string
	// members are the names in a key that is an object. They are in order, as its parts are.
	members []string
	// parts is how many the last key had.
	parts int
}

func newKeyIndex() *keyIndex {
	return &keyIndex{known: map[string]bool{}, byCells: map[string][]string{}}
}

func (x *keyIndex) add(key string) {
	if key == "" || x.known[key] {
		return
	}
	x.known[key] = true
	parts := []json.RawMessage{json.RawMessage(key)}
	var object map[string]json.RawMessage
	if key[0] == '[' {
		parts = nil
		_ = json.Unmarshal([]byte(key), &parts) // The engine wrote it.
	} else if key[0] == '{' && json.Unmarshal([]byte(key), &object) == nil {
		parts, x.members = nil, slices.Sorted(maps.Keys(object))
		for _, name := range x.members {
			parts = append(parts, object[name])
		}
	}
	x.parts = len(parts)
	cells := joinCells(parts, text)
	x.byCells[cells] = append(x.byCells[cells], key)
}

func joinCells(cells []json.RawMessage, read func(json.RawMessage) string) string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = read(cell)
	}
	return strings.Join(texts, "\x00")
}

var wholeFloat = regexp.MustCompile(`^(-?\d+)\.0+$`)

// loosely undoes what exports do to a key: 7.0 for 7, NULL for nothing, TRUE for true.
func loosely(cell json.RawMessage) string {
	content := strings.TrimSpace(text(cell))
	switch lower := strings.ToLower(content); lower {
	case "true", "false":
		return lower
	case null, `\n`:
		return ""
	}
	return wholeFloat.ReplaceAllString(content, "$1")
}

// find gives a key that we lack as the report has it.
func (x *keyIndex) find(cells []json.RawMessage, isCSV bool) (string, error) {
	written := compact(cells[0])
	if len(cells) > 1 {
		written = "[" + strings.ReplaceAll(joinCells(cells, compact), "\x00", ",") + "]"
	}
	if !isCSV && x.known[written] {
		return written, nil
	}
	for _, read := range []func(json.RawMessage) string{text, loosely} {
		if keys := x.byCells[joinCells(cells, read)]; len(keys) == 1 {
			return keys[0], nil
		} else if len(keys) > 1 {
			return "", fmt.Errorf("its key could be our %s or %s: give the key one type in key_mapping, or the report as JSON", keys[0], keys[1])
		}
	}
	if inner := compact(json.RawMessage(text(cells[0]))); len(cells) == 1 && inner != null && (x.known[inner] || x.parts > 1) {
		return inner, nil // A list, written as JSON in one cell.
	}
	if isOneList := len(cells) == 1 && written[0] == '['; len(x.known) > 0 && len(cells) != x.parts && !isOneList {
		return "", fmt.Errorf("our key has %d parts, and the report's has %d: name a column for each, as in --column key=FIRST,SECOND", x.parts, len(cells))
	}
	return written, nil
}
