package status

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/observe/printable"
)

// The pipeline waits during a lookup, so one answer is bounded, and the next
// lookup waits for lookupRestFactor times as long as this one took.
const (
	mostWindows      = 2000
	mostValueBytes   = 8 << 20
	lookupRestFactor = 10
	longestValue     = 200
)

// valueFinder serves status.show_values.
type valueFinder struct {
	config  *config.Config
	subject Subject

	mu     sync.Mutex
	nextAt time.Time
}

// keyValues is the open windows of one key, oldest first.
type keyValues struct {
	Windows []windowValues `json:"windows"`
	// Truncated is set if the key has more.
	Truncated bool `json:"truncated"`
}

// windowValues is a result, and its parts for the page.
type windowValues struct {
	result     []byte
	Start, End instant
	Source     string
	Fired      bool
	Values     []string
}

func (w windowValues) MarshalJSON() ([]byte, error) { return w.result, nil }

// parseKey gives canonical JSON, and nothing for windows that have no key.
func (f *valueFinder) parseKey(text string) ([]byte, error) {
	switch hasKeys := f.config.Read.Key != nil; {
	case !hasKeys && text == "":
		return nil, nil
	case !hasKeys:
		return nil, errors.New("these windows have no key_mapping: leave the key out")
	}
	key, err := extract.CanonicalKey([]byte(text))
	if err != nil {
		return nil, fmt.Errorf(`key: %w: give it as results do, such as key="eu" with its quotes, or key=17`, err)
	}
	return key, nil
}

// find adds the windows of a key. It gives up if ctx ends while it rests.
func (f *valueFinder) find(ctx context.Context, key []byte) *keyValues {
	f.mu.Lock()
	defer f.mu.Unlock()
	found := &keyValues{Windows: []windowValues{}}
	select {
	case <-time.After(time.Until(f.nextAt)):
	case <-ctx.Done():
		return found
	}

	encoder, size, held := emit.NewEncoder(&f.config.Engine), 0, time.Duration(0)
	f.subject.Inspect(func(e engine.View) {
		defer func(started time.Time) { held += time.Since(started) }(time.Now())
		for source, open := range e.OpenOf(key) {
			if len(found.Windows) == mostWindows || size > mostValueBytes {
				found.Truncated = true
				return
			}
			e.Peek(source, open, func(result *engine.Result) {
				w := windowValues{result: encoder.Append(nil, result), Start: instant(open.Start), End: instant(open.End), Source: source, Fired: open.Fired}
				for i := range f.config.Engine.Names {
					w.Values = append(w.Values, printable.Clip(string(result.AppendValue(nil, i)), longestValue))
				}
				found.Windows, size = append(found.Windows, w), size+len(w.result)
			})
		}
	})
	f.nextAt = time.Now().Add(min(lookupRestFactor*held, longestRest))
	slices.SortStableFunc(found.Windows, func(a, b windowValues) int { return cmp.Compare(a.End, b.End) })
	return found
}

func (f *valueFinder) serveJSON(w http.ResponseWriter, r *http.Request) {
	if f == nil {
		http.Error(w, "Values are not shown. Set status.show_values: true in an event_window to see them.", http.StatusNotFound)
		return
	}
	key, err := f.parseKey(r.URL.Query().Get("key"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	text, err := json.Marshal(f.find(r.Context(), key))
	answer(w, "application/json", []byte(printable.Escape(string(text))+"\n"), err)
}

// search is the page's search box, and what it found.
type search struct {
	// Text is what was typed, and Key what it was taken for.
	Text, Key string
	HasKeys   bool
	Names     []string
	// Found is nil until something is searched for.
	Found *keyValues
}

// search takes a text that is not JSON for a string, so that a name needs no quotes.
func (f *valueFinder) search(r *http.Request) *search {
	s := &search{HasKeys: f.config.Read.Key != nil, Names: f.config.Engine.Names}
	if !s.HasKeys {
		s.Found = f.find(r.Context(), nil)
		return s
	}
	s.Text = r.URL.Query().Get("key")
	if s.Text == "" {
		return s
	}
	key, err := f.parseKey(s.Text)
	if err != nil {
		quoted, _ := json.Marshal(s.Text)     // A string cannot fail.
		key, _ = extract.CanonicalKey(quoted) // One that is too long finds nothing.
	}
	s.Key, s.Found = printable.Clip(string(key), longestValue), f.find(r.Context(), key)
	return s
}
