package tune

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/replay/replaytest"
)

const (
	start = replaytest.Start
	plain = "window: {size: 10s}, watermark: {max_out_of_orderness: 0s}"
)

func tuned(t testing.TB, fields, events, target string, delays ...time.Duration) *report {
	t.Helper()
	share, err := parseShare(target)
	require.NoError(t, err)
	r, err := tune(replaytest.Capture(t, fields, events), options{
		delays: delays, target: share, now: time.UnixMilli(start).AddDate(1, 0, 0), progress: func(string) {},
	})
	require.NoError(t, err)
	return r
}

func TestCountsAndRecommendationHoldInARealPipeline(t *testing.T) {
	events := replaytest.Disorderly(1, 1500)
	for _, job := range replaytest.Jobs() {
		t.Run(job.Name, func(t *testing.T) {
			t.Parallel()
			lateAt := func(delay any) int64 {
				_, late := replaytest.Stream(t, job.At(delay), events)
				return late
			}
			r := tuned(t, job.At("1s"), events, "2%", time.Millisecond, 7*time.Second)
			for _, trial := range r.Delays {
				assert.Positive(t, trial.Late)
				assert.Equal(t, lateAt(trial.Delay), trial.Late, "at %s", trial.Delay)
			}
			require.NotNil(t, r.Recommended)
			best := time.Duration(*r.Recommended)
			assert.LessOrEqual(t, lateAt(best), int64(30))
			assert.Greater(t, lateAt(candidates[slices.Index(candidates, best)-1]), int64(30))
			assert.Greater(t, lateAt(best*9/10), int64(30))
		})
	}
}

func TestATrialByHand(t *testing.T) {
	r := tuned(t, plain, replaytest.At(1, 12, 8, 25, 19, 31), "0%", 0, 3*time.Second, 6*time.Second)
	seconds := func(s float64) *millis { return new(millis(s * float64(time.Second))) }
	assert.Equal(t, []*trial{
		{Delay: 0, Late: 2, LateShare: 2.0 / 6, Wrong: 2, WrongShare: 0.5, MeanWait: new(millis(2666666667)), LongestWait: seconds(5), MostOpen: 1},
		{Delay: *seconds(3), Late: 1, LateShare: 1.0 / 6, Wrong: 1, WrongShare: 0.25, MeanWait: seconds(10), LongestWait: seconds(15), MostOpen: 2},
		{Delay: *seconds(6), MeanWait: seconds(13), LongestWait: seconds(15), MostOpen: 2},
	}, r.Delays)
	assert.Equal(t, spread{P50: 0, P95: *seconds(6), P99: *seconds(6), P999: *seconds(6), Max: *seconds(6)}, r.Lateness)
	// At 5s the watermark would just reach the end of 19's window.
	assert.Equal(t, "watermark:\n  max_out_of_orderness: 5.1s\n", r.YAML)

	encoded, err := json.Marshal(r)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"lateness_ms":{"p50":0,"p95":6000,"p99":6000,"p999":6000,"max":6000}`)
	assert.Contains(t, string(encoded), `"delays":[{"delay_ms":0,"late_events":2,`)
	assert.Contains(t, string(encoded), `"recommended_delay_ms":5100,`)
}

func TestASplitSessionIsWrongThoughNothingIsLate(t *testing.T) {
	r := tuned(t, "window: {type: session, gap: 10s}, watermark: {max_out_of_orderness: 0s}", replaytest.At(0, 15, 8), "1%", 0)
	assert.Zero(t, r.Delays[0].Late)
	assert.Equal(t, 1, r.Delays[0].Wrong)
}

func TestLatenessAndTransportBySource(t *testing.T) {
	var events strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&events, `{"s":"steady","t":%d,"at":%d}`+"\n", start+i, start+i+7)
		fmt.Fprintf(&events, `{"s":"backwards","t":%d,"at":%d}`+"\n", start-i, start+i)
	}
	r := tuned(t, "window: {size: 1s}, watermark: {max_out_of_orderness: 0s, source_mapping: root = this.s, arrival_mapping: root = this.at}", events.String(), "1%")
	ms := millis(time.Millisecond)
	assert.JSONEq(t, `"backwards"`, string(r.Sources[0].Source))
	assert.Equal(t, spread{499 * ms, 949 * ms, 989 * ms, 998 * ms, 999 * ms}, r.Sources[0].Lateness)
	assert.Equal(t, spread{}, r.Sources[1].Lateness)
	assert.Equal(t, &spread{7 * ms, 7 * ms, 7 * ms, 7 * ms, 7 * ms}, r.Sources[1].Transport)
	assert.Equal(t, spread{0, 899 * ms, 979 * ms, 997 * ms, 999 * ms}, r.Lateness)
	assert.Equal(t, 1998*ms, r.Transport.Max)
	assert.Equal(t, []bar{{0, 1001}, {ms, 1}, {2 * ms, 1}, {5 * ms, 3}}, r.Histogram[:4])
	assert.Equal(t, bar{1000 * ms, 499}, r.Histogram[len(r.Histogram)-1])
}

func TestFindings(t *testing.T) {
	// Three sources speak each second. A change may move an event's stamp, or drop it.
	events := func(change func(source string, second int) (shift time.Duration, keep bool)) string {
		var lines strings.Builder
		for second := range 600 {
			for _, source := range []string{"a", "b", "c"} {
				if shift, keep := change(source, second); keep {
					fmt.Fprintf(&lines, `{"s":%q,"t":%d,"at":%d}`+"\n", source, start+1000*second+int(shift.Milliseconds()), start+1000*second)
				}
			}
		}
		return lines.String()
	}
	shifted := func(by time.Duration, from, to int) string {
		return events(func(source string, second int) (time.Duration, bool) {
			if source == "b" && from <= second && second < to {
				return by, true
			}
			return 0, true
		})
	}
	without := func(from, to int) string {
		return events(func(source string, second int) (time.Duration, bool) {
			return 0, source != "b" || second < from || second >= to
		})
	}
	const arrival = ", arrival_mapping: root = this.at"
	for name, c := range map[string]struct{ events, watermark, want string }{
		"nothing": {without(0, 0), "", ""},
		"a pause of all": {events(func(_ string, second int) (time.Duration, bool) {
			return time.Duration(second/330) * 9 * time.Hour, true
		}), "", ""},
		"ahead of the rest":  {shifted(48*time.Hour, 100, 101), "", "1 event stamped far in the future. The worst is line 302"},
		"ahead near the end": {shifted(48*time.Hour, 590, 591), "", "ahead of the stamps around it"},
		"ahead of the clock": {shifted(20*365*24*time.Hour, 599, 600), "", "ahead of the clock"},
		"ahead of arrival":   {shifted(30*time.Minute, 100, 102), arrival, "2 events stamped far in the future"},
		"lagging":            {shifted(-5*time.Minute, 0, 600), "", "b lags the other sources by about 5m"},
		"silent for a while": {without(100, 400), arrival, "b is silent after line 299 for 5m1s, while others send 602 events. Set watermark.idle_timeout"},
		"silent to the end":  {without(300, 600), "", "b is silent after line 899 for 5m, to the end of the file"},
		"a backlog comes in": {without(0, 600) + fmt.Sprintf(`{"s":"b","t":%d}`, start), "", "Set watermark.expected_sources: 3"},
	} {
		t.Run(name, func(t *testing.T) {
			r := tuned(t, "window: {size: 10s}, watermark: {max_out_of_orderness: 0s, source_mapping: root = this.s"+c.watermark+"}", c.events, "1%")
			if c.want == "" {
				assert.Empty(t, r.Findings)
			} else {
				assert.Contains(t, strings.Join(r.Findings, "\n"), c.want)
			}
		})
	}
}

func TestSaysWhenNoDelayMeetsTheTarget(t *testing.T) {
	r := tuned(t, "window: {size: 10s}, watermark: {mapping: root = this.t}", replaytest.At(1, 30, 2), "1%")
	assert.Nil(t, r.Recommended)
	var text strings.Builder
	r.writeText(&text)
	assert.Contains(t, text.String(), "No delay keeps late events within 1%")
	require.NoError(t, r.writePage(&text))
}

func TestStampsAtTheEndsOfTime(t *testing.T) {
	r := tuned(t, plain, `{"t":9000000000000}`+"\n"+`{"t":-9000000000000}`, "0%")
	assert.Nil(t, r.Recommended)
	assert.Equal(t, millis(1<<63-1), r.Lateness.Max)
	require.NoError(t, r.writePage(&strings.Builder{}))
}

// hostile is a report with a source whose name has markup and terminal escapes.
func hostile(t *testing.T) *report {
	events := replaytest.Disorderly(2, 3000)
	events = strings.Replace(events, `"s":2`, `"s":"<img src=x onerror=alert(1)>\u001b[2J\u009b\u202e"`, 40)
	return tuned(t, "window: {size: 3s}, aggregates: [{name: v, type: sum, mapping: root = this.v}], "+
		"watermark: {max_out_of_orderness: 5s, source_mapping: root = this.s, arrival_mapping: root = this.at, idle_timeout: 2s}", events, "1%")
}

func TestSourcesStayText(t *testing.T) {
	var text, page strings.Builder
	r := hostile(t)
	r.writeText(&text)
	require.NoError(t, r.writePage(&page))
	assert.Contains(t, text.String(), `<img src=x onerror=alert(1)>\u001b[2J\u009b\u202e is silent`)
	assert.NotContains(t, page.String(), "<img")
	assert.False(t, strings.ContainsAny(text.String()+page.String(), "\x1b\u009b\u202e"))
}

func TestParseShare(t *testing.T) {
	for text, want := range map[string]*big.Rat{"1%": big.NewRat(1, 100), "0.3 %": big.NewRat(3, 1000), ".05": big.NewRat(1, 20), "0": new(big.Rat)} {
		got, err := parseShare(text)
		require.NoError(t, err)
		assert.Zero(t, want.Cmp(got), text)
	}
	for _, text := range []string{"", "1", "100%", "-1%", "1e999999999", "NaN", "1/3"} {
		_, err := parseShare(text)
		assert.ErrorContains(t, err, "--target-late", text)
	}
}

// BenchmarkGrowth shows a steady time for each event as the input grows.
func BenchmarkGrowth(b *testing.B) {
	for _, count := range []int{25_000, 100_000, 400_000} {
		events := replaytest.Disorderly(1, count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				tuned(b, "key_mapping: root = this.k, window: {size: 1m}, watermark: {max_out_of_orderness: 5s}", events, "1%")
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/event")
		})
	}
}
