package status

import (
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"example.com/tidemark/internal/engine"
)

// A snapshot is kept for restFactor times what it took, so that the pipeline waits
// about a hundredth of the time. The time taken includes any wait for the
// pipeline, and longestRest keeps one such wait from freezing the page.
const (
	restFactor   = 100
	shortestRest = 250 * time.Millisecond
	longestRest  = 10 * time.Second
)

// cache takes a snapshot when one is asked for and the last is stale.
type cache struct {
	config  *engine.Config
	label   string
	subject Subject
	// values is nil without status.show_values.
	values *valueFinder

	mu      sync.Mutex
	latest  rendered
	staleAt time.Time
}

// rendered is one snapshot in its two forms, each made when first needed.
type rendered struct {
	snapshot   *snapshot
	page, json func() ([]byte, error)
}

func (c *cache) page(r *http.Request) ([]byte, error) {
	if c.values == nil {
		return c.current().page()
	}
	return renderPage(c.current().snapshot, c.config, c.values.search(r))
}

func (c *cache) json() ([]byte, error) { return c.current().json() }

func (c *cache) current() rendered {
	c.mu.Lock()
	defer c.mu.Unlock()
	started := time.Now()
	if started.Before(c.staleAt) {
		return c.latest
	}
	s := takeSnapshot(c.label, c.subject)
	c.staleAt = time.Now().Add(min(max(restFactor*time.Since(started), shortestRest), longestRest))
	c.latest = rendered{
		snapshot: s,
		page:     sync.OnceValues(func() ([]byte, error) { return renderPage(s, c.config, nil) }),
		json: sync.OnceValues(func() ([]byte, error) {
			text, err := json.Marshal(s)
			return append(text, '\n'), err
		}),
	}
	return c.latest
}
