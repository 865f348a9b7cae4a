// Package headroom makes garbage collections rarer while the heap is small, once it is imported.
// Each one marks all of Benthos, and by default a quick input would cause one every 10 MB.
//
// It does nothing if GOGC is set, and leaves off if the program sets a percentage of its own.
// A memory limit still holds. It imports only the standard library, so it starts before
// the packages whose registrations make most of the garbage of start-up.
package headroom

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// headroom is how much may be allocated between two collections, however little is live.
	headroom = 32 << 20
	// smallestHeap is about what is live after start-up, which needs less room than a stream.
	smallestHeap   = 6 << 20
	defaultPercent = 100
)

func init() {
	if os.Getenv("GOGC") == "" {
		adjust(defaultPercent)
	}
}

// Stop goes back to Go's default, for a command that makes little garbage.
func Stop() {
	if os.Getenv("GOGC") == "" {
		isStopped.Store(true)
		debug.SetGCPercent(defaultPercent)
	}
}

var isStopped atomic.Bool

// adjust runs again after each collection. It takes the percentage that it last set.
func adjust(percent uint64) {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	if samples[0].Value.Uint64() != percent || isStopped.Load() {
		return
	}
	percent = max(100*headroom/max(samples[1].Value.Uint64()+samples[2].Value.Uint64(), smallestHeap), defaultPercent)
	debug.SetGCPercent(int(percent))
	// An object with a pointer is allocated alone, so the next collection frees it.
	runtime.AddCleanup(new(*byte), adjust, percent)
}
