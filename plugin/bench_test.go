package plugin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

const benchKeys = 1000

// benchFields drops its results, so that an output adds the least that it can.
const benchFields = `timestamp_mapping: root = this.t, timestamp_format: unix, key_mapping: root = this.k, watermark: {max_out_of_orderness: 0s},
    aggregates: [{name: count, type: count}, {name: revenue, type: sum, mapping: root = this.amount}], output: {drop: {}}`

var benchMountings = []mounting{asBuffer, {"processor", asInline.config}}

// BenchmarkEvent is the cost of an event that closes no window, from input to acknowledgement.
func BenchmarkEvent(b *testing.B) {
	for _, m := range benchMountings {
		b.Run(m.name+"/batch=1", func(b *testing.B) { benchmark(b, m.with(benchFields+", window: {size: 1d}"), 1, 1, 0) })
		b.Run(m.name+"/batch=64", func(b *testing.B) { benchmark(b, m.with(benchFields+", window: {size: 1d}"), 64, 1, 0) })
		b.Run(m.name+"/packed", func(b *testing.B) {
			benchmark(b, m.with(benchFields+", window: {size: 1d}, unarchive: lines"), 1, benchKeys, 0)
		})
	}
}

// BenchmarkResult gives each packed event a window of its own. Less BenchmarkEvent, it is the cost of a result.
func BenchmarkResult(b *testing.B) {
	for _, m := range benchMountings {
		for _, archive := range []string{"none", "lines"} {
			b.Run(m.name+"/archive="+archive, func(b *testing.B) {
				benchmark(b, m.with(benchFields+", window: {size: 1s}, unarchive: lines, emit: {archive: "+archive+"}"), 1, benchKeys, 1)
			})
		}
	}
}

// benchmark feeds b.N events, whose time moves by step after each round of the keys.
func benchmark(b *testing.B, config string, batchSize, linesEach, step int) {
	var bodies [][]byte
	for first := 0; first < benchKeys || step > 0 && first < b.N; first += linesEach {
		var body strings.Builder
		for i := first; i < first+linesEach; i++ {
			fmt.Fprintf(&body, `{"t":%d,"k":"key-%d","amount":%d.25}`+"\n", origin.Unix()+int64(i/benchKeys*step), i%benchKeys, i%97)
		}
		bodies = append(bodies, []byte(body.String()))
	}
	p, sent := start(b, config), 0
	b.ReportAllocs()
	b.ResetTimer()
	for sent < b.N {
		batch := make(service.MessageBatch, batchSize)
		for i := range batch {
			batch[i] = service.NewMessage(bodies[sent/linesEach%len(bodies)])
			sent += linesEach
		}
		p.feed.batches <- batch
	}
	p.end()
	b.StopTimer()
	results := min(sent, benchKeys)
	if step > 0 {
		results = sent
	}
	require.Len(b, p.log.with(fmt.Sprintf("counted=%d late=0 rejected=0 duplicate=0 partly_late=0 results=%d filtered=0\"", sent, results)), 1)
}
