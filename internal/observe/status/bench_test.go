package status

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// BenchmarkSnapshot reports how long one snapshot keeps the pipeline waiting.
func BenchmarkSnapshot(b *testing.B) {
	for _, size := range []struct {
		name          string
		sources, keys int
		perSource     bool
	}{
		{"10k windows", 10, 10_000, false},
		{"1M windows", 10, 1_000_000, false},
		{"1M windows, 100k sources", 100_000, 1_000_000, false},
		{"1M windows, 100k sources with scope source", 100_000, 1_000_000, true},
	} {
		b.Run(size.name, func(b *testing.B) {
			p := crowd(b, size.sources, size.keys, size.perSource)
			for b.Loop() {
				takeSnapshot("", p)
			}
			b.ReportMetric(p.held.Seconds()*1000/float64(b.N), "ms-locked/op")
		})
	}
}

// BenchmarkPolling books events while eight clients fetch the page as fast as they can, and
// while none does. It alternates the two, so that other load on the machine falls on both.
func BenchmarkPolling(b *testing.B) {
	const keys, spell = 1_000_000, 500 * time.Millisecond
	p := crowd(b, 100_000, keys, false)
	server := httptest.NewServer(p.handler())
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}}
	defer client.CloseIdleConnections()

	book := func(clients int) (events int) {
		var done atomic.Bool
		var polling sync.WaitGroup
		for range clients {
			polling.Go(func() {
				for !done.Load() {
					if response, err := client.Get(server.URL); assert.NoError(b, err) {
						_, _ = io.Copy(io.Discard, response.Body)
						_ = response.Body.Close()
					}
				}
			})
		}
		for started := time.Now(); time.Since(started) < spell; events++ {
			p.send("device-0", events%keys, 0)
		}
		done.Store(true)
		polling.Wait()
		return events
	}
	var alone, polled int
	for b.Loop() {
		alone += book(0)
		polled += book(8)
	}
	b.ReportMetric(float64(polled)/float64(alone), "polled/alone")
	b.ReportMetric(100*p.held.Seconds()/b.Elapsed().Seconds(), "%locked")
}
