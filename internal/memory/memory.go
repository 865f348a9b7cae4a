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
	"sync/atomic"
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

// keptForStore is what KeepRoomForStore has taken off Go's limit.
var keptForStore atomic.Int64

// KeepRoomForStore lowers Go's limit, once for the process. The collector lets garbage fill that
// limit, but the store has memory outside it, and a commit's large buffers can overshoot it.
var KeepRoomForStore = sync.OnceFunc(func() {
	const most, largestPart = 72 << 20, 12
	if goLimit := debug.SetMemoryLimit(-1); uint64(goLimit) <= available() && goLimit != math.MaxInt64 {
		keptForStore.Store(min(most, goLimit/largestPart))
		debug.SetMemoryLimit(goLimit - keptForStore.Load())
	}
})

// Usage is the live heap, and the most that it may be.
type Usage struct {
	Live, Limit uint64
	// Reserved is what the largest result will need. It counts as used.
	Reserved uint64
}

// Share is the part of the limit that is used.
func (u Usage) Share() float64 { return float64(u.Live+u.Reserved) / float64(u.Limit) }

func (u Usage) String() string {
	text := fmt.Sprintf("%s of the %s of memory that it may use", humanize.IBytes(u.Live), humanize.IBytes(u.Limit))
	if u.Reserved > 0 {
		text += fmt.Sprintf(", and needs %s more to emit its largest result", humanize.IBytes(u.Reserved))
	}
	return text
}

// Limit is the most that the live heap may be.
func Limit() uint64 {
	return heapLimit(uint64(debug.SetMemoryLimit(-1)+keptForStore.Load()), available())
}

func heapLimit(goLimit, available uint64) uint64 {
	if goLimit > available { // With no limit to keep to, the collector lets the heap grow to twice what is live.
		return available / 2
	}
	return goLimit
}

func read(metric string) uint64 {
	samples := []metrics.Sample{{Name: metric}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// Watch gives look the usage at the last collection, until ctx ends or look returns false.
//
// That figure can be half of today's. So Watch starts a collection whenever the heap, garbage
// included, is over collectAt, a share of the limit. It goes on looking meanwhile, since the
// heap grows while runtime.GC waits for the collection under way and then for its own.
func Watch(ctx context.Context, collectAt float64, look func(Usage) (goOn bool)) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	var isCollecting atomic.Bool
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		limit := Limit()
		if !look(Usage{Live: read("/gc/heap/live:bytes"), Limit: limit}) {
			return
		}
		isDue := float64(read("/memory/classes/heap/objects:bytes")) >= collectAt*float64(limit)
		if isDue && !isCollecting.Swap(true) {
			go func() {
				runtime.GC()
				isCollecting.Store(false)
			}()
		}
	}
}
