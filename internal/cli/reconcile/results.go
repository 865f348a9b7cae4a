package reconcile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/eventfile"
	"example.com/tidemark/internal/extract/timestamp"
	"example.com/tidemark/windowing"
)

// maxRevision keeps a correction's revision, which is one higher, from overflowing.
const maxRevision = 1 << 53

type fields map[string]json.RawMessage

// resultReader reads what an event_window has emitted, or a table's export of it.
type resultReader struct {
	settings *engine.Config
	sink     *sink
	isCSV    bool
	// hasKey is what the config says. A row without a window_id cannot tell a null key from none.
	hasKey             bool
	results            int
	others, firstOther int64
}

func readResults(files []replay.File, settings *engine.Config, hasKey bool) (*sink, error) {
	all := newSink(settings, settings.Windows.Delta)
	for _, file := range files {
		r := &resultReader{settings: settings, sink: all, hasKey: hasKey}
		err := readLines(file, eventfile.Options{}, r.readLine)
		if err == nil {
			err = r.finish(file.Name())
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	return all, nil
}

func (r *resultReader) finish(name string) error {
	if r.others > 0 && r.results == 0 {
		return errors.New("no line is a result: each needs a window_id, or a window_start and a window_end, and the config's aggregates")
	}
	if r.others > 0 {
		r.sink.notes = append(r.sink.notes, fmt.Sprintf("Skipped %s of %s that are no results, such as late events or logs. The first is line %d.",
			subcommand.Count(r.others, "line"), name, r.firstOther))
	}
	return nil
}

// readLine takes one result, or an array of them as the archive processor makes.
func (r *resultReader) readLine(line []byte, number int64, isCSV bool) error {
	r.isCSV = isCSV
	rows := make([]fields, 1)
	var into any = &rows[0]
	if line[0] == '[' {
		into = &rows
	}
	if err := json.Unmarshal(line, into); err != nil {
		if line[0] == '{' && bytes.Contains(line, []byte(`"window_id"`)) {
			return fmt.Errorf("a result is damaged or cut short (%w): repair or remove the line", err)
		}
		rows = []fields{nil}
	}
	for _, row := range rows {
		// A late event in the same file may be an upstream window's result. Asking for our aggregates keeps it from being taken for ours.
		isNamed := row["window_id"] != nil || row["window_start"] != nil && row["window_end"] != nil
		if !isNamed || !slices.ContainsFunc(r.settings.Names, func(name string) bool { return row[name] != nil }) {
			r.others++
			if r.others == 1 {
				r.firstOther = number
			}
			continue
		}
		parsed, err := r.parse(row)
		if err != nil {
			return err
		}
		r.sink.add(parsed)
		r.results++
	}
	return nil
}

func (r *resultReader) parse(row fields) (parsed result, err error) {
	if row["window_id"] != nil {
		parsed.id, err = r.parseID(text(row["window_id"]))
	} else {
		parsed.id, err = r.idOfColumns(row)
	}
	if err != nil {
		return parsed, err
	}
	for _, name := range r.settings.Names {
		if row[name] == nil {
			return parsed, fmt.Errorf("the result has no field %q, which the config's aggregates have: give results as event_window emits them", name)
		}
		parsed.values = append(parsed.values, r.value(row[name]))
	}
	if revision := r.value(row["revision"]); revision != null {
		parsed.revision, err = strconv.ParseInt(strings.Trim(revision, `"`), 10, 64)
		if err != nil || parsed.revision < 0 || parsed.revision > maxRevision {
			return parsed, fmt.Errorf("revision %.40s is not a whole number from 0 to 2^53", revision)
		}
	}
	var replaces []string
	if err := json.Unmarshal([]byte(r.value(row["replaces"])), &replaces); err != nil {
		return parsed, fmt.Errorf("replaces is not a JSON list of window ids: %w", err)
	}
	for _, name := range replaces {
		replaced, err := r.parseID(name)
		if err != nil {
			return parsed, fmt.Errorf("replaces: %w", err)
		}
		if replaced.owner != parsed.owner {
			return parsed, fmt.Errorf("replaces: %.120q belongs to another key or source", name)
		}
		parsed.replaces = append(parsed.replaces, replaced.Window)
	}
	return parsed, nil
}

// text is a string's content, and any other value as it is written.
func text(raw json.RawMessage) string {
	var content string
	if json.Unmarshal(raw, &content) != nil {
		return string(raw)
	}
	return content
}

// value gives a field as JSON. A CSV cell is taken as JSON if it is that, and an empty one as null.
func (r *resultReader) value(raw json.RawMessage) string {
	if r.isCSV {
		if cell := text(raw); cell == "" {
			return null
		} else if json.Valid([]byte(cell)) {
			raw = []byte(cell)
		}
	}
	return compact(raw)
}

// compact is null for a field that is missing.
func compact(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return null
	}
	return out.String()
}

// parseID undoes emit.Encoder.AppendID.
func (r *resultReader) parseID(name string) (parsed id, err error) {
	start, rest, _ := strings.Cut(name, "/")
	end, rest, _ := strings.Cut(rest, "/")
	parsed.Window, err = parseWindow(start, end)
	var parts []string
	for err == nil && rest != "" && len(parts) < 3 {
		var part json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(rest))
		err = decoder.Decode(&part)
		parts, rest = append(parts, string(part)), strings.TrimPrefix(rest[decoder.InputOffset():], "/")
	}
	if r.hasKey && len(parts) > 0 {
		parsed.key, parts = parts[0], parts[1:]
	}
	if r.settings.PerSource && len(parts) > 0 {
		parsed.source, parts = parts[0], parts[1:]
	}
	if err != nil || len(parts) > 0 || r.hasKey != (parsed.key != "") || r.settings.PerSource != (parsed.source != "") {
		return parsed, fmt.Errorf("%.120q is not a window_id that this config makes: check --label, key_mapping and watermark.scope", name)
	}
	return parsed, nil
}

func (r *resultReader) idOfColumns(row fields) (parsed id, err error) {
	parsed.Window, err = parseWindow(text(row["window_start"]), text(row["window_end"]))
	if err != nil {
		return parsed, err
	}
	if r.isCSV && (r.hasKey || r.settings.PerSource) {
		return parsed, errors.New("a CSV of results needs the window_id column, since a key's cell does not show its type")
	}
	if r.hasKey {
		parsed.key = r.value(row["key"])
	}
	if r.settings.PerSource {
		parsed.source = r.value(row["source"])
	}
	return parsed, nil
}

func parseWindow(start, end string) (window windowing.Window, err error) {
	var bounds [2]int64
	for i, text := range []string{start, end} {
		bounds[i], err = timestamp.Auto(time.UTC).Parse([]byte(text))
		if err != nil {
			return window, fmt.Errorf("the window's bound %.60q: %w", text, err)
		}
	}
	return windowing.Window{Start: bounds[0], End: bounds[1]}, nil
}
