package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/wire"
	"example.com/tidemark/windowing"
)

// result is an engine.Result that outlives its call.
type result struct {
	windowing.Window
	Source, Key string
	Timing      windowing.Timing
	Revision    int64
	Replaces    []windowing.Window
	Watermark   int64
	Values      []string
}

func copyResult(r *engine.Result, aggregates int) result {
	kept := result{r.Window, r.Source, r.Key, r.Timing, r.Revision, append([]windowing.Window(nil), r.Replaces...), r.Watermark, nil}
	for i := range aggregates {
		kept.Values = append(kept.Values, string(r.AppendValue(nil, i)))
	}
	return kept
}

// store is the simplest thing that can hold an engine's changes.
type store map[string]string

func (s store) write(key, value []byte) {
	if value == nil {
		delete(s, string(key))
	} else {
		s[string(key)] = string(value)
	}
}

func (s store) restore(e *engine.Engine) error {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if err := e.Restore([]byte(key), []byte(s[key])); err != nil {
			return fmt.Errorf("entry %q: %w", key, err)
		}
	}
	return nil
}

// under lists the keys within any shard that start with a prefix: "wr" for
// windows and their elements, "i" for ids, and "" for all.
func (s store) under(prefix string) (keys []string) {
	for key := range s {
		if key[0] == 's' {
			in := wire.NewReader([]byte(key[1:]))
			in.Bytes()
			if rest := string(in.Rest()); len(rest) >= len(prefix) && rest[:len(prefix)] == prefix {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// rig is a durable engine, its store and its results, which all outlive a restart.
type rig struct {
	*engine.Engine
	t       testing.TB
	config  engine.Config
	store   store
	results []result
	// closed is the sum of the ledgers of earlier engines.
	closed engine.Ledger
	// inMemory rigs store nothing, and cannot restart.
	inMemory bool
}

func newRig(t testing.TB, config engine.Config) *rig {
	r := &rig{t: t, config: config, store: store{}}
	r.open()
	return r
}

func (r *rig) open() {
	if r.Engine != nil {
		r.closed = r.ledger()
	}
	var err error
	r.Engine, err = engine.New(r.config, !r.inMemory, func(emitted *engine.Result) {
		r.results = append(r.results, copyResult(emitted, len(r.config.Names)))
	})
	require.NoError(r.t, err)
	require.NoError(r.t, r.store.restore(r.Engine))
}

func (r *rig) commit() {
	if !r.inMemory {
		r.Changes(r.store.write)
	}
}

func (r *rig) restart() {
	r.commit()
	r.open()
}

// take hands over the results since its last call.
func (r *rig) take() (results []result) {
	results, r.results = r.results, nil
	return results
}

func (r *rig) ledger() engine.Ledger {
	total := r.Ledger()
	total.Add(&r.closed)
	return total
}

// configOf names each aggregate after its type.
func configOf(windows windowing.Config, types ...string) engine.Config {
	config := engine.Config{Windows: windows}
	for _, name := range types {
		config.Windows.Aggregates = append(config.Windows.Aggregates, windowing.Aggregate{Type: name})
		config.Names = append(config.Names, name)
	}
	return config
}

func period(d time.Duration) windowing.Period { return windowing.Period{Duration: d} }

func tumbling(size time.Duration) windowing.Config {
	return windowing.Config{Kind: windowing.Tumbling, Size: period(size)}
}

func sliding(size, slide time.Duration) windowing.Config {
	return windowing.Config{Kind: windowing.Sliding, Size: period(size), Slide: period(slide)}
}

func session(gap time.Duration) windowing.Config {
	return windowing.Config{Kind: windowing.Session, Gap: gap}
}

// valueOf gives an aggregate some JSON in the form that it reads. Empty text is skipped.
func valueOf(aggregate windowing.Aggregate, text string) windowing.Value {
	switch {
	case text == "":
		return windowing.Value{}
	case aggregate.Input() == windowing.InputPresence:
		return windowing.Present()
	case aggregate.Input() != windowing.InputNumber:
		return windowing.JSON([]byte(text))
	}
	number, err := windowing.ParseDecimal([]byte(text))
	if err != nil {
		panic(err)
	}
	return windowing.Number(number)
}

// eventOf gives every aggregate the same value.
func eventOf(config *engine.Config, key string, at int64, value string) *engine.Event {
	event := &engine.Event{Event: windowing.Event{Time: at, Key: []byte(key)}}
	for _, aggregate := range config.Windows.Aggregates {
		event.Values = append(event.Values, valueOf(aggregate, value))
	}
	return event
}
