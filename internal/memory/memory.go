// Package memory tells when the process nears the memory that it may use.
package memory

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

const lookEvery = 50 * time.Millisecond

// available is the memory of the cgroup or of the machine, whichever is less.
var available = sync.OnceValue(func() uint64 {
	least := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if bytes, err := provider(); err == nil { // There may be no cgroup, or one with no limit.
			least = min(least, bytes)
		}
	}
	return least
})

// SetGoLimit has the collector keep to 90% of the available memory, unless GOMEMLIMIT is set.
func SetGoLimit() error {
	_, err := memlimit.Set(memlimit.WithProvider(memlimit.Limit(available())))
	return err
}

// Usage is the live heap, and the most that it may be.
type Usage struct{ Live, Limit uint64 }

// Share is the part of the limit that is used.
func (u Usage) Share() float64 { return float64(u.Live) / float64(u.Limit) }

func (u Usage) String() string {
	return fmt.Sprintf("%s of the %s of memory that it may use", humanize.IBytes(u.Live), humanize.IBytes(u.Limit))
}

// Limit is the most that the live heap may be.
func Limit() uint64 { return heapLimit(uint64(debug.SetMemoryLimit(-1)), available()) }

func heapLimit(goLimit, available uint64) uint64 {
	if goLimit > available { // With no limit to keep to, the collector lets the heap grow to twice what is live.
		return available / 2
	}
	return goLimit
}

// Measure gives the usage at the last collection. That figure can be half of today's,
// so it collects first if the heap, garbage included, is over the given share of the limit.
func Measure(share float64) Usage {
	limit := Limit()
	if (Usage{Live: read("/memory/classes/heap/objects:bytes"), Limit: limit}).Share() >= share {
		runtime.GC()
	}
	return Usage{Live: read("/gc/heap/live:bytes"), Limit: limit}
}

func read(metric string) uint64 {
	samples := []metrics.Sample{{Name: metric}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// Watch measures until ctx ends or look returns false.
func Watch(ctx context.Context, share float64, look func(Usage) (goOn bool)) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if !look(Measure(share)) {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}
