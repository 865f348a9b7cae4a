package driver_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
)

const sums = tenByTime + `, unarchive: lines, key_mapping: root = this.k, emit: {archive: lines},
  aggregates: [{name: count, type: count}, {name: sum, type: sum, mapping: root = this.v}]`

func collectionOf(aggregate string) string {
	return tenByTime + ", unarchive: lines, aggregates: [{name: all, mapping: root = this.k, type: " + aggregate + "}]"
}

func lines(second, count int, key func(i int) int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `{"t":%d,"k":"key-%d","v":%d.25}`+"\n", origin+second, key(i), i%97)
	}
	return text.String()
}

// values is a message of events in the first window, each with its own k.
func values(first, count int) string {
	return lines(0, count, func(i int) int { return first + i })
}

// onDisk is a driver with a store on the real disk, and outputs that drop everything.
type onDisk struct {
	rig
	config    *config.Config
	directory string
}

func newOnDisk(b *testing.B, fields string, keys int) *onDisk {
	d := &onDisk{config: configOf(b, fields), directory: b.TempDir()}
	d.open(b)
	for first := 0; first < keys; first += 10_000 {
		d.send(values(first, min(10_000, keys-first)))
	}
	return d
}

func (d *onDisk) open(b *testing.B) {
	drop := &emit.Output{Write: func(context.Context, service.MessageBatch) error { return nil }}
	d.rig = newRig(b, d.config, nil)
	require.NoError(b, d.Start(b.Context(), emit.Routes{drop, drop, drop}, openPebble(b, nil, d.directory)))
}

func (d *onDisk) timeCommit(message string) time.Duration {
	began := time.Now()
	d.send(message)
	return time.Since(began)
}

// restart returns how long opening took.
func (d *onDisk) restart(b *testing.B, openWindows int) time.Duration {
	d.stop()
	d.rig = rig{}
	runtime.GC()
	began := time.Now()
	d.open(b)
	took := time.Since(began)
	require.Equal(b, openWindows, d.Report().Gauges.OpenWindows)
	return took
}

// BenchmarkCommit times a batch for 100 random keys up to its acknowledgement, turn about on two drivers.
func BenchmarkCommit(b *testing.B) {
	thousand, million := newOnDisk(b, sums, 1000), newOnDisk(b, sums, 1_000_000)
	defer thousand.stop()
	defer million.stop()
	random := rand.New(rand.NewPCG(1, 2))
	var few, many time.Duration
	for b.Loop() {
		few += thousand.timeCommit(lines(0, 100, func(int) int { return random.IntN(1000) }))
		many += million.timeCommit(lines(0, 100, func(int) int { return random.IntN(1_000_000) }))
	}
	b.ReportMetric(float64(many.Microseconds())/float64(b.N), "million-µs")
	b.ReportMetric(float64(many)/float64(few), "million/thousand")
}

// BenchmarkAddToCollection commits one new value at a time, to 100,000 values and to as few as there can be.
func BenchmarkAddToCollection(b *testing.B) {
	for _, aggregate := range []string{"distinct_count", "collect"} {
		b.Run(aggregate, func(b *testing.B) {
			small, large := newOnDisk(b, collectionOf(aggregate), 0), newOnDisk(b, collectionOf(aggregate), 100_000)
			defer small.stop()
			defer large.stop()
			var few, many time.Duration
			for next := 100_000; b.Loop(); next++ {
				few += small.timeCommit(values(next, 1))
				many += large.timeCommit(values(next, 1))
			}
			b.ReportMetric(float64(many)/float64(few), "large/small")
		})
	}
}

func BenchmarkReopenAMillionWindows(b *testing.B) {
	d := newOnDisk(b, sums, 1_000_000)
	var took time.Duration
	for b.Loop() {
		took += d.restart(b, 1_000_000)
	}
	d.stop()
	b.ReportMetric(took.Seconds()/float64(b.N), "reopen-s")
}

// BenchmarkTenMillionKeysGone compares a driver in which 100,000 windows remain of ten million with its own beginning.
func BenchmarkTenMillionKeysGone(b *testing.B) {
	const open, gone, perCommit = 100_000, 10_000_000, 10_000
	for b.Loop() {
		d := newOnDisk(b, sums, open)
		freshHeap, freshDisk, freshRestart := heapMB(), d.diskMB(b), d.restart(b, open)
		for first := open; first < open+gone; first += perCommit {
			d.send(lines(first/open*10, perCommit, func(i int) int { return first + i }))
		}
		heap, disk, restart := heapMB(), d.diskMB(b), d.restart(b, open)
		d.stop()
		b.ReportMetric(heap, "heap-MB")
		b.ReportMetric(heap/freshHeap, "heap/fresh")
		b.ReportMetric(disk, "disk-MB")
		b.ReportMetric(disk/freshDisk, "disk/fresh")
		b.ReportMetric(restart.Seconds(), "restart-s")
		b.ReportMetric(float64(restart)/float64(freshRestart), "restart/fresh")
	}
}

func heapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools empty on the second.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

func (d *onDisk) diskMB(b *testing.B) (total float64) {
	entries, err := os.ReadDir(d.directory)
	require.NoError(b, err)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // A compaction may have just removed it.
			total += float64(info.Size()) / 1e6
		}
	}
	return total
}
