package plugin_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/plugin"
)

func TestOpenWindowsHoldNoAcknowledgement(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(byTime+`window: {size: 60s}, watermark: {max_out_of_orderness: 0s}`))
		for i := range 1000 {
			p.send(at(float64(i) / 10))
		}
		pass(time.Second)
		assert.EqualValues(t, 1000, p.feed.acknowledged.Load())
		p.end()
		assert.Equal(t, []string{"[0,60)=600 on_time", "[60,120)=400 flush"}, p.results())
	})
}

func TestEqualStampsCountWhateverTheBatches(t *testing.T) {
	inEach(t, everywhere, func(t *testing.T, m mounting) {
		apart, together := start(t, m.with(tenByTime)), start(t, m.with(tenByTime))
		apart.send(at(5), at(5), at(12), signal("flush"))
		together.feed.batches <- service.MessageBatch{at(5), at(5), at(12), signal("flush")}
		for _, p := range []*pipeline{apart, together} {
			p.end()
			assert.Equal(t, []string{"[0,10)=2 on_time", "[10,20)=1 flush"}, p.results())
		}
	})
}

func TestBackPressureIsNotIdleness(t *testing.T) {
	const fields = byTime + `window: {size: 10s},
    watermark: {max_out_of_orderness: 0s, source_mapping: root = this.p, expected_sources: 2, idle_timeout: 5s}`
	tell := func(p *pipeline, release func()) []string {
		p.send(at(1, `"p":0`), at(2, `"p":1`), at(11, `"p":0`), at(12, `"p":1`))
		pass(30 * time.Second)
		release()
		p.send(at(35, `"p":0`), at(13, `"p":1`), at(36, `"p":1`))
		p.end()
		return p.results()[:2]
	}
	inEach(t, confirming, func(t *testing.T, m mounting) {
		blocked := start(t, m.with(fields))
		assert.Equal(t, []string{"[0,10)=2 on_time", "[10,20)=3 on_time"}, tell(blocked, blocked.sink("main").hang()))

		silent := start(t, m.with(fields))
		assert.Equal(t, []string{"[0,10)=2 on_time", "[10,20)=2 on_time"}, tell(silent, func() {}))
		assert.Len(t, silent.sink("main").ofKind("late"), 1)
	})
}

func TestAdvanceWhenIdleDeliversTheLastWindow(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(byTime+`window: {size: 10s}, watermark: {max_out_of_orderness: 2s, idle_timeout: 1s, advance_when_idle: true}`))
		p.send(at(1), at(4))
		pass(7900 * time.Millisecond)
		assert.Empty(t, p.results())
		pass(200 * time.Millisecond)
		assert.Equal(t, []string{"[0,10)=2 on_time"}, p.results())
		pass(2 * time.Minute)
		p.end()
		assert.Len(t, p.results(), 1)
		assert.Empty(t, p.log.with("level=WARN"))
	})
}

func TestSilenceThatHoldsAWindowNamesTheSetting(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(byTime+`window: {size: 10s}, watermark: {max_out_of_orderness: 2s, idle_timeout: 1s}`))
		p.send(at(1), at(4))
		pass(59 * time.Second)
		assert.Empty(t, p.log.with("level=WARN"))
		pass(2 * time.Second)
		assert.Empty(t, p.results())
		warnings := p.log.with("level=WARN")
		p.end()
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "Set watermark.advance_when_idle")
	})
}

func TestSecondsReadAsMillisecondsWarn(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime+`, timestamp_format: unix_ms`))
		p.send(text(`{"t":1700000000}`), text(`{"t":1700000005}`))
		p.end()
		warnings := p.log.with("level=WARN")
		require.Len(t, warnings, 1)
		assert.Regexp(t, `1970.*seconds`, warnings[0])
	})
}

func TestProcessingTimeFollowsTheClock(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(`time: processing, window: {size: 10s}`))
		p.send(text("{}"), text("{}"))
		pass(9 * time.Second)
		assert.Empty(t, p.results())
		pass(2 * time.Second)
		assert.Equal(t, []string{"[31536000,31536010)=2 on_time"}, p.results(), "a bubble starts a year after the origin")
		p.end()
	})
}

func TestTickSignalGivesInlineItsTimers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, asInline.with(byTime+`window: {size: 10s}, watermark: {max_out_of_orderness: 0s, idle_timeout: 1s, advance_when_idle: true}`))
		p.send(at(1))
		pass(time.Minute)
		assert.Empty(t, p.results())
		p.send(signal("tick"))
		p.end()
		assert.Equal(t, []string{"[0,10)=1 on_time"}, p.results())
		assert.Len(t, p.log.with("Ledger: received=1 counted=1 "), 1)
	})
}

func TestSignalsActAtTheirPlaceInABatch(t *testing.T) {
	inEach(t, everywhere, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime))
		p.feed.batches <- service.MessageBatch{
			at(1), signal("flush"), at(2), signal("watermark", "event_window_watermark", stampOf(10)), at(3),
			signal("watermark", "event_window_watermark", stampOf(5)), at(4),
		}
		p.end()
		assert.Equal(t, []string{"[0,10)=1 flush", "[0,10)=2 on_time #1"}, p.results())
		assert.Len(t, p.log.with("Ledger: received=4 counted=2 late=2 rejected=0"), 1)
	})
}

func TestBadSignalsAreRejectedAndMoveNothing(t *testing.T) {
	_ = plugin.Unfinished() // Forgets what other tests left.
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime))
		p.send(at(1), signal("flsh"), signal("watermark"), signal("watermark", "event_window_watermark", "soon"),
			signal("watermark", "event_window_watermark", "2099-01-01T00:00:00Z"), at(2))
		p.end()
		assert.Equal(t, []string{"[0,10)=2 flush"}, p.results())
		rejected := p.sink("main").ofKind("rejected")
		require.Len(t, rejected, 4)
		for i, cause := range []string{"use tick, flush or watermark", "it is missing", `event_window_watermark: "soon"`, "max_future_skew"} {
			require.ErrorContains(t, rejected[i].GetError(), cause)
		}
		assert.NoError(t, plugin.Unfinished())
	})
}
