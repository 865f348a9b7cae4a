package plugin_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/plugin"
)

var errDown = errors.New("the sink is down")

// oneEach sends an event to each of n ten-second windows, and returns the results that they should give.
func (p *pipeline) oneEach(n int) (want []string) {
	for i := range n {
		p.send(at(float64(i * 10)))
		want = append(want, fmt.Sprintf("[%d,%d)=1 on_time", i*10, i*10+10))
	}
	want[n-1] = strings.Replace(want[n-1], "on_time", "flush", 1)
	return want
}

func TestOutputThatRecoversLosesNothing(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime))
		p.sink("main").setGate(func(service.MessageBatch) error { return errDown })
		want := p.oneEach(50)
		pass(5 * time.Minute)
		assert.Empty(t, p.results())
		p.sink("main").setGate(nil)
		p.end()
		assert.Equal(t, want, p.results())
		assert.Contains(t, strings.Join(p.log.with("refused a write"), ""), errDown.Error())
		assert.Len(t, p.log.with("has recovered"), 1)
	})
}

func TestHungOutputBlocksTheInputAndGetsNoSecondCopy(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		const batches, each = 30, 1000
		p := start(t, m.with(tenByTime))
		release := p.sink("main").hang()
		for i := range batches {
			var batch service.MessageBatch
			for j := range each {
				batch = append(batch, at(float64((i*each+j)*10)))
			}
			p.feed.batches <- batch
		}
		pass(2 * time.Minute)
		assert.Less(t, p.feed.acknowledged.Load(), int64(batches/2))
		release()
		p.end()
		assert.EqualValues(t, batches, p.feed.acknowledged.Load())
		assert.Len(t, p.sink("main").ofKind("result"), batches*each)
	})
}

func TestOutputThatBatchesByPeriodIsNotStarved(t *testing.T) {
	const batching = `{broker: {outputs: [{sink: main}], batching: {count: 5000, period: 1s}}}`
	inEach(t, []mounting{
		{"buffer", "buffer: {event_window: {%s}}\noutput: " + batching},
		{"processor", "pipeline: {threads: 1, processors: [{event_window: {%s, output: " + batching + "}}]}"},
	}, func(t *testing.T, m mounting) {
		p, began := start(t, m.with(tenByTime)), time.Now()
		want := p.oneEach(1000)
		p.end()
		assert.Equal(t, want, p.results())
		assert.Less(t, time.Since(began), 5*time.Second)
	})
}

// The host names only the first of the messages that were merged into one that failed.
func TestOutputThatRegroupsLosesNothing(t *testing.T) {
	const regrouping = `{sink: main, processors: [{split: {size: 2}}, {archive: {format: lines}}]}`
	inEach(t, []mounting{
		{"buffer", "buffer: {event_window: {%s}}\noutput: " + regrouping},
		{"processor", "pipeline: {threads: 1, processors: [{event_window: {%s, output: " + regrouping + "}}]}"},
	}, func(t *testing.T, m mounting) {
		p, writes := start(t, m.with(tenByTime+", key_mapping: root = this.k")), 0
		p.sink("main").setGate(func(service.MessageBatch) error {
			if writes++; writes == 2 {
				return errDown
			}
			return nil
		})
		p.send(at(1, `"k":"a"`), at(1, `"k":"b"`), at(1, `"k":"c"`), at(1, `"k":"d"`))
		p.end()
		assert.Subset(t, p.results(), []string{"a[0,10)=1 flush", "b[0,10)=1 flush", "c[0,10)=1 flush", "d[0,10)=1 flush"})
	})
}

func TestDeadLateOutputHoldsUpNoResult(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime+", late: {output: {sink: late}}"))
		release := p.sink("late").hang()
		p.send(at(11), at(1), at(21))
		pass(time.Second)
		assert.Equal(t, []string{"[10,20)=1 on_time"}, p.results())
		release()
		p.end()
		assert.Len(t, p.sink("late").ofKind("late"), 1)
	})
}

func TestUnfinishedTellsOnceWhatNoOutputConfirmed(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		_ = plugin.Unfinished() // Forgets what other tests left.
		p, began := start(t, m.with(tenByTime+", emit: {drain_timeout: 30s}")), time.Now()
		p.sink("main").setGate(func(service.MessageBatch) error { return errDown })
		p.oneEach(3)
		p.end()
		assert.InDelta(t, 30, time.Since(began).Seconds(), 1)
		assert.Len(t, p.log.with("undelivered: 3 results"), 1)
		require.ErrorContains(t, plugin.Unfinished(), "undelivered: 3 results")
		require.NoError(t, plugin.Unfinished())
	})
}

func TestStopFlushes(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime))
		p.send(at(1), at(2))
		pass(time.Second)
		require.NoError(t, p.stream.StopWithin(20*time.Second))
		require.NoError(t, <-p.ended)
		assert.Equal(t, []string{"[0,10)=2 flush"}, p.results())
	})
}

// read_until ends while one worker still holds a message, so the other closes the processor first.
func TestMessageAfterTheFirstCloseIsNotLost(t *testing.T) {
	const config = `
input: {read_until: {idle_timeout: 1s, input: {feed: {}}}}
pipeline:
  threads: 2
  processors:
    - sleep: {duration: '${! this.hold | "0s" }'}
    - event_window: {%s, output: {sink: main}, late: {output: {drop: {}}}, rejected: {output: {drop: {}}}}`
	for name, fields := range map[string]string{
		"in memory":  tenByTime,
		"with state": tenByTime + fmt.Sprintf(", emit: {on_shutdown: flush}, state: {directory: %q}", t.TempDir()),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_ = plugin.Unfinished() // Forgets what other tests left.
				p := start(t, fmt.Sprintf(config, fields))
				p.send(at(1), at(2, `"hold":"1m"`))
				require.NoError(t, <-p.ended)
				assert.Equal(t, []string{"[0,10)=1 flush", "[0,10)=2 flush #1"}, p.results())
				assert.Len(t, p.log.with("Ledger: received=2 counted=2 "), 1)
				assert.NoError(t, plugin.Unfinished())
			})
		})
	}
}

func TestEachBranchOfABrokerHasItsOwnWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, `
output:
  broker:
    outputs:
      - sink: late
        processors: [{event_window: {`+tenByTime+`, output: {sink: short}}}]
      - drop: {}
        processors: [{event_window: {`+byTime+`window: {size: 1m}, watermark: {max_out_of_orderness: 0s}, output: {sink: long}}}]`)
		p.send(at(1), at(12), at(3), at(61))
		p.end()
		assert.Equal(t, []string{"[0,10)=1 on_time", "[10,20)=1 on_time", "[60,70)=1 flush"}, p.sink("short").results(t))
		assert.Equal(t, []string{"[0,60)=3 on_time", "[60,120)=1 flush"}, p.sink("long").results(t))
		assert.Len(t, p.sink("late").ofKind("late"), 1)
		assert.Empty(t, p.log.with("Several workers"))
	})
}

func TestProcessorAfterTheBufferGetsItsLastResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, asBuffer.with(tenByTime)+"\n"+asProcessor.with(`timestamp_mapping: root = this.window_start, window: {size: 1m},
    watermark: {max_out_of_orderness: 0s}, aggregates: [{name: count, type: sum, mapping: root = this.count}]`))
		p.send(at(1), at(2), at(12), at(61), at(62))
		p.end()
		assert.Equal(t, []string{"[0,60)=3 on_time", "[60,120)=2 flush"}, p.results())
	})
}
