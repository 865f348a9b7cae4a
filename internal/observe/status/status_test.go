package status

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

func at(after time.Duration) instant { return instant(tenOClock.Add(after).UnixNano()) }

func TestOnlyReads(t *testing.T) {
	handler := newPipeline(t, fiveMinutes()).handler()
	for _, path := range []string{"/", "/status.json", "/status.css", "/status.js", "/icon.svg"} {
		response := request(handler, http.MethodGet, path)
		assert.Equal(t, http.StatusOK, response.Code, response.Body)
		assert.Contains(t, response.Header().Get("Content-Security-Policy"), "default-src 'none'")
		assert.Equal(t, http.StatusOK, request(handler, http.MethodHead, path).Code)
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
			assert.Equal(t, http.StatusMethodNotAllowed, request(handler, method, path).Code)
		}
	}
	assert.Equal(t, http.StatusNotFound, request(handler, http.MethodGet, "/page.html").Code)
}

func TestStopFreesThePortAtOnce(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	cfg, p := &config.Config{StatusAddress: taken.Addr().String()}, newPipeline(t, fiveMinutes())
	_, err = Serve(cfg, "", p)
	require.ErrorContains(t, err, cfg.StatusAddress)
	require.NoError(t, taken.Close())
	for range 20 {
		stop, err := Serve(cfg, "", p)
		require.NoError(t, err)
		stop()
	}
}

func TestJSONBeforeAnyEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.JSONEq(t, `{
			"reason": "`+newPipeline(t, fiveMinutes()).Report().Reason.Text+`",
			"label": "revenue", "taken_at": "2000-01-01T00:00:00.005Z", "watermark": null,
			"source_count": 0, "idle_sources": 0, "sources": [],
			"open_windows": 0, "state_bytes": 0, "windows": [], "windows_omitted": 0, "windows_sampled": false,
		"operators": [{"name": "window", "watermark": null, "held": 0, "bytes": 0}],
			"ledger": {"received": 0, "counted": 0, "late": 0, "rejected": 0, "duplicate": 0, "partly_late": 0, "results": 0, "filtered": 0},
			"undelivered": {"results": 0, "late": 0, "rejected": 0},
			"lateness_ms": null, "late": [], "rejected": []
		}`, request(newPipeline(t, fiveMinutes()).handler(), http.MethodGet, "/status.json").Body.String())
	})
}

// slowPipeline takes a while to lend its engines.
type slowPipeline struct {
	*pipeline
	takes time.Duration
}

func (p slowPipeline) Inspect(look func(engine.View)) {
	time.Sleep(p.takes)
	p.pipeline.Inspect(look)
}

func TestPollingHardTakesFewSnapshots(t *testing.T) {
	for takes, want := range map[time.Duration]int{0: 40, 20 * time.Millisecond: 5, time.Second: 1} {
		synctest.Test(t, func(t *testing.T) {
			p := newPipeline(t, fiveMinutes())
			handler, answers := newHandler(&cache{config: &p.config, subject: slowPipeline{p, takes}}), 0
			for started := time.Now(); time.Since(started) < 10*time.Second; answers++ {
				request(handler, http.MethodGet, "/status.json")
			}
			assert.Equal(t, want, p.looks/2, "when each takes %s", takes)
			assert.LessOrEqual(t, answers, 2000)
		})
	}
}

func TestKeepsTheSlowestOfManySources(t *testing.T) {
	for _, perSource := range []bool{false, true} {
		p := crowd(t, 20_000, 20_000, perSource)
		s := takeSnapshot("", p)
		require.Len(t, s.Sources, sourcesShown)
		for i, source := range s.Sources {
			assert.Equal(t, at(time.Duration(i)*time.Millisecond), source.Newest)
		}
		assert.True(t, s.WindowsSampled)
		assert.Equal(t, []span{{Start: at(0), End: at(5 * time.Minute)}}, s.Windows, "a sample has no counts")
		assert.Contains(t, request(p.handler(), http.MethodGet, "/").Body.String(), "19,990 more sources")
	}
}

func TestTheSentenceAndTheTimelineNameTheSameOfTiedSources(t *testing.T) {
	p := newPipeline(t, fiveMinutes())
	for _, name := range []string{"west", "east", "north"} {
		p.send(name, 0, time.Minute)
	}
	assert.Equal(t, "east", takeSnapshot("", p).Sources[0].Name)
	assert.Contains(t, p.Report().Reason.Text, "from east,")
}

func TestIdleSourcesComeLast(t *testing.T) {
	config := fiveMinutes()
	config.Watermark.IdleTimeout = time.Minute
	p := newPipeline(t, config)
	p.send("stopped", 0, 0)
	p.engines[0].Tick(engine.Clock{Idle: time.Minute})
	p.send("running", 0, time.Minute)
	assert.Equal(t, []source{
		{Name: "running", Newest: at(time.Minute), Watermark: at(-time.Minute)},
		{Name: "stopped", Newest: at(0), Watermark: at(-2 * time.Minute), Silent: 60_000, Idle: true},
	}, takeSnapshot("", p).Sources)
}

func TestJoinsSeveralEngines(t *testing.T) {
	p := newPipeline(t, fiveMinutes())
	p.send("ahead", 1, 4*time.Minute)
	p.addEngine(t)
	p.send("behind", 1, time.Minute)
	p.send("behind", 1, time.Minute)

	s := takeSnapshot("", p)
	assert.Equal(t, []string{"behind", "ahead"}, []string{s.Sources[0].Name, s.Sources[1].Name})
	assert.Equal(t, []span{{Start: at(0), End: at(5 * time.Minute), Keys: 2, Events: 3}}, s.Windows)
}

func TestShowsTheWindowsAroundTheWatermark(t *testing.T) {
	config := fiveMinutes()
	config.Windows.AllowedLateness, config.Watermark.Delay = day, time.Hour
	p := newPipeline(t, config)
	for i := range 25 {
		p.send("a", 0, time.Duration(i)*5*time.Minute)
	}
	s := takeSnapshot("", p)
	require.Len(t, s.Windows, spansShown)
	assert.Equal(t, 25-spansShown, s.WindowsOmitted)
	assert.Equal(t, span{Start: at(55 * time.Minute), End: at(time.Hour), Fired: true, Keys: 1, Events: 1}, s.Windows[firedShown-1])
	assert.False(t, s.Windows[firedShown].Fired)
}

func TestASampleHoldsTheWindowOfTheReason(t *testing.T) {
	config := fiveMinutes()
	config.Windows.Kind, config.Windows.Size, config.Windows.Gap = windowing.Session, windowing.Period{}, time.Hour
	p := newPipeline(t, config)
	for key := range 10 * windowsRead {
		p.send("a", key, time.Duration(key)*time.Millisecond)
	}
	assert.Equal(t, span{Start: at(0), End: at(time.Hour)}, takeSnapshot("", p).Windows[0])
}

func TestTicksAreRoundInTheZone(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	start := time.Date(2025, 3, 29, 0, 0, 0, 0, berlin)
	for length, want := range map[time.Duration]string{
		time.Second:      "00:00:00.0 00:00:00.5 00:00:01.0",
		15 * time.Minute: "00:00 00:05 00:10 00:15",
		47 * time.Hour:   "00:00 12:00 00:00 12:00 00:00",
		71 * time.Hour:   "Mar 29 Mar 30 Mar 31 Apr 1",
	} {
		s := &snapshot{Watermark: watermark.None, Windows: []span{{Start: instant(start.UnixNano()), End: instant(start.Add(length).UnixNano())}}}
		var labels []string
		for _, tick := range newTimeline(s, berlin, false).Ticks {
			labels = append(labels, tick.Label)
		}
		assert.Equal(t, want, strings.Join(labels, " "))
	}
}

func TestDrawsTimesCenturiesApart(t *testing.T) {
	p := newPipeline(t, fiveMinutes())
	p.send("a", 0, 230*365*day)
	p.send("a", 0, -290*365*day)
	p.send("b", 0, -290*365*day)
	response := request(p.handler(), http.MethodGet, "/")
	require.Equal(t, http.StatusOK, response.Code, response.Body)
	assert.NotRegexp(t, `NaN|Inf|="-[0-9.]+%|ZgotmplZ`, response.Body.String())
}

func TestHistogramJoinsBucketsByDoubling(t *testing.T) {
	h := newHistogram([]bucket{{0, 1, 90}, {1024, 1152, 4}, {1920, 2048, 4}, {8192, 9216, 1}}, &watermark.Config{Delay: 4096 * time.Millisecond})
	assert.Equal(t, []int64{90, 99}, []int64{h.InOrder, h.Measured})
	require.Len(t, h.Bars, 2)
	within, beyond := h.Bars[0], h.Bars[1]
	assert.Equal(t, []string{"1 s to 2 s: 8 events", "8.2 s to 16 s: 1 event"}, []string{within.Title, beyond.Title})
	assert.InDelta(t, 8, float64(within.Height/beyond.Height), 1e-9)
	assert.Equal(t, []bool{false, true}, []bool{within.Beyond, beyond.Beyond})
	assert.True(t, within.X < h.Delay.X && h.Delay.X < beyond.X)
}

func TestShareIsNeverRoundedToNoneOrAll(t *testing.T) {
	assert.Equal(t, []string{"", "<0.1%", "12.5%", "99.9%", "100%"},
		[]string{share(0, 0), share(1, 1e6), share(1, 8), share(1e6-1, 1e6), share(3, 3)})
}
