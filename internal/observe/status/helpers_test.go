package status

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

var tenOClock = time.Date(2025, 6, 27, 10, 0, 0, 0, time.UTC)

// pipeline is a Subject over real engines, locked as a driver locks its own.
type pipeline struct {
	config engine.Config

	mu      sync.Mutex
	engines []*engine.Engine
	looks   int
	held    time.Duration
}

func fiveMinutes() engine.Config {
	return engine.Config{
		Names: []string{"count"}, Watermark: watermark.Config{Delay: 2 * time.Minute},
		Windows: windowing.Config{
			Kind: windowing.Tumbling, Size: windowing.Period{Duration: 5 * time.Minute}, Zone: time.UTC,
			Aggregates: []windowing.Aggregate{{Type: "count"}},
		},
	}
}

func newPipeline(t testing.TB, config engine.Config) *pipeline {
	p := &pipeline{config: config}
	p.addEngine(t)
	return p
}

func (p *pipeline) addEngine(t testing.TB) {
	e, err := engine.New(p.config, false, func(*engine.Result) {})
	require.NoError(t, err)
	p.engines = append(p.engines, e)
}

// send gives the newest engine an event stamped so long after ten o'clock.
func (p *pipeline) send(source string, key int, after time.Duration) {
	name, _ := json.Marshal(source)
	event := engine.Event{Source: name, Event: windowing.Event{
		Time: tenOClock.Add(after).UnixNano(), Key: []byte(strconv.Itoa(key)), Values: []windowing.Value{windowing.Present()},
	}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.engines[len(p.engines)-1].Apply(&event)
}

func (p *pipeline) Report() driver.Report {
	r := driver.Report{Gauges: engine.Gauges{Watermark: watermark.None}}
	p.Inspect(func(e engine.View) {
		ledger := e.Ledger()
		r.Ledger.Add(&ledger)
		r.Gauges.Add(e.Gauges())
		r.Reason = e.Explain()
	})
	return r
}

func (p *pipeline) Inspect(look func(engine.View)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	started := time.Now()
	for _, e := range p.engines {
		look(e)
	}
	p.looks, p.held = p.looks+1, p.held+time.Since(started)
}

func (p *pipeline) handler() http.Handler {
	return newHandler(&cache{config: &p.config, label: "revenue", subject: p})
}

// crowd has so many sources, each a millisecond ahead of the last, and one open window for each key.
func crowd(t testing.TB, sources, keys int, perSource bool) *pipeline {
	config := fiveMinutes()
	config.PerSource, config.Watermark.Delay = perSource, time.Hour
	p := newPipeline(t, config)
	for key := range keys {
		p.send("device-"+strconv.Itoa(key%sources), key, time.Duration(key%sources)*time.Millisecond)
	}
	return p
}

func request(handler http.Handler, method, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(method, path, nil))
	return response
}
