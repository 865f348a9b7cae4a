package plugin_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/plugin"
)

const withBoard = "\nmetrics: {board: {}}"

func TestLedgerAndMetricsAccountForEveryEvent(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(byTime+`window: {type: sliding, size: 10s, slide: 5s}, watermark: {max_out_of_orderness: 0s, idle_timeout: 5s},
    dedupe: {id_mapping: root = this.t}`)+withBoard)
		pass(time.Second)
		assert.NotContains(t, p.board.read(), "watermark_timestamp_ms")

		p.send(at(6), at(11), at(11), at(7), at(30), at(1), text("{"))
		pass(time.Second)
		metrics := p.board.read()
		assert.Subset(t, metrics, map[string]int64{
			"events/counted": 4, "events/late": 1, "events/rejected": 1, "events/duplicate": 1, "partly_late_events": 1,
			"results/on_time": 3, "results/flush": 0, "sources": 1, "idle_sources": 0, "undelivered_messages": 0,
			"watermark_timestamp_ms": origin.Add(30 * time.Second).UnixMilli(), "lateness_ms/50": 0,
		})
		assert.Positive(t, metrics["open_windows"])
		assert.InDelta(t, time.Since(origin.Add(30*time.Second)).Milliseconds(), metrics["watermark_lag_ms"], 300)
		assert.InEpsilon(t, 29_000, metrics["lateness_ms/100"], 0.125)

		pass(2 * time.Minute)
		assert.Subset(t, p.board.read(), map[string]int64{"idle_sources": 1, "lateness_ms/100": 0, "events/counted": 4})
		p.end()
		assert.EqualValues(t, 2, p.board.read()["results/flush"])
		assert.Len(t, p.log.with("Ledger: received=7 counted=4 late=1 rejected=1 duplicate=1 partly_late=1 results=5"), 1)
	})
}

func TestMetricsShowAFailingOutputAndCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, asBuffer.with(tenByTime+fmt.Sprintf(", state: {directory: %q}", t.TempDir()))+withBoard)
		p.sink("main").setGate(func(service.MessageBatch) error { return errDown })
		p.oneEach(3)
		pass(time.Second)
		metrics := p.board.read()
		assert.Subset(t, metrics, map[string]int64{"undelivered_messages": 2, "commit_failures": 0})
		assert.Positive(t, metrics["delivery_failures"])
		assert.Positive(t, metrics["commit_latency_ns"])
		p.sink("main").setGate(nil)
		p.end()
		assert.Zero(t, p.board.read()["undelivered_messages"])
	})
}

func TestFirstProblemIsLoggedAndLaterOnesAreSummedUp(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(byTime+`window: {size: 10s}, watermark: {max_out_of_orderness: 0s, idle_timeout: 1s, advance_when_idle: true},
    late: {output: {drop: {}}}`))
		p.send(at(20), at(1), at(2), at(3), text("{"), text(`{"t":"last"}`))
		pass(time.Second)
		first := p.log.with("An event was")
		pass(3 * time.Minute)
		p.end()

		require.Len(t, first, 2)
		assert.Regexp(t, `level=INFO.*late.*19s behind the watermark.*to late\.output.*max_out_of_orderness.*allowed_lateness`, first[0])
		assert.Regexp(t, `level=WARN.*rejected.*timestamp_mapping.*pipeline`, first[1])
		later := p.log.with("level=WARN")[1:]
		require.Len(t, later, 2)
		assert.Regexp(t, `3 of 6 events in the last 1m0s were late.*17s behind`, later[0])
		assert.Regexp(t, `2 of 6 events in the last 1m0s were rejected.*last`, later[1])
	})
}

func TestFirstLateEventWarnsWithoutALateOutput(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(byTime+`window: {size: 10s}, watermark: {max_out_of_orderness: 0s}`))
		p.send(at(20), at(1), at(2))
		p.end()
		warnings := p.log.with("level=WARN")
		require.Len(t, warnings, 1)
		assert.Regexp(t, `An event was late.*19s behind the watermark.*pipeline`, warnings[0])
	})
}

func TestSecondWorkerWarnsOnce(t *testing.T) {
	const window = `[{sleep: {duration: 1ms}}, {event_window: {` + tenByTime + `, output: {sink: main}}}]`
	for config, warnings := range map[string]int{
		"pipeline: {threads: 4, processors: " + window + "}":                    1,
		"pipeline: {threads: 1, processors: " + window + "}":                    0,
		"pipeline: {threads: 4}\ninput: {feed: {}, processors: " + window + "}": 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			p := start(t, config)
			for range 40 {
				p.send(at(1))
			}
			p.end()
			assert.Len(t, p.log.with("Several workers"), warnings, config)
			assert.Equal(t, []string{"[0,10)=40 flush"}, p.results())
		})
	}
}

func TestInlineWarnsAndCountsWhatItCannotEmit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_ = plugin.Unfinished() // Forgets what other tests left.
		p := start(t, asInline.with(tenByTime+", key_mapping: root = this.k"))
		pass(time.Second)
		assert.Len(t, p.log.with("event_window has no output"), 1)
		p.send(at(1, `"k":"a"`), at(2, `"k":"b"`))
		p.end()
		assert.Empty(t, p.results())
		assert.Regexp(t, `undelivered: 2 open windows.*flush signal`, p.log.with("level=ERROR"))
		assert.ErrorContains(t, plugin.Unfinished(), "pipeline.processors.0: undelivered: 2 open windows")
	})
}

func TestKafkaOffsetsWithoutStateWarn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for fields, warnings := range map[string]int{"": 1, fmt.Sprintf(", state: {directory: %q}", t.TempDir()): 0} {
			p := start(t, asBuffer.with(tenByTime+fields))
			p.send(text(bodyOf(at(1)), "kafka_offset", "7"), text(bodyOf(at(2)), "kafka_offset", "8"))
			p.end()
			assert.Len(t, p.log.with("there is no state"), warnings)
		}
	})
}
