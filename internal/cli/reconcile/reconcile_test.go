package reconcile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/replay/replaytest"
)

const (
	totals   = "key_mapping: root = this.k, watermark: {max_out_of_orderness: 0s}, aggregates: [{name: n, type: count}, {name: sum, type: sum, mapping: root = this.v}], "
	tumbling = totals + "window: {size: 10s}"
	sessions = totals + "window: {type: session, gap: 10s}"
)

// outcome is all that the command writes.
type outcome struct {
	*report
	corrections, batch string
}

func oneFile(text string) []replay.File { return []replay.File{replaytest.File("results", text)} }

// reconciled compares with a replay if there are no results.
func reconciled(t testing.TB, log *replay.EventLog, results ...string) outcome {
	t.Helper()
	var emitted *sink
	var err error
	if len(results) > 0 {
		emitted, err = readResults(oneFile(strings.Join(results, "")), &log.Settings, log.HasKey)
		require.NoError(t, err)
	}
	c, err := compare(log, emitted, func(string) {})
	require.NoError(t, err)
	var corrections, batch strings.Builder
	require.NoError(t, c.writeCorrections(&corrections))
	require.NoError(t, c.writeBatch(&batch))
	return outcome{c.report(), corrections.String(), batch.String()}
}

// windowID is the id of the key "a" between two times in seconds, as it stands in JSON.
func windowID(from, to int) string {
	stamp := func(s int) string { return fmt.Sprintf("2025-06-15T15:%02d:%02dZ", (400+s)/60, (400+s)%60) }
	return `"` + stamp(from) + "/" + stamp(to) + `/\"a\""`
}

func line(from, to int, rest string) string {
	return `{"window_id":` + windowID(from, to) + "," + rest + "}\n"
}

func shuffledWithRepeats(results string) string {
	lines := slices.Collect(strings.Lines(results))
	lines = append(lines, lines[:len(lines)/3]...)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return strings.Join(lines, "")
}

func TestARealPipelineIsExplainedAndCorrected(t *testing.T) {
	events := replaytest.Disorderly(3, 5000) // More than one block of the log.
	for _, job := range replaytest.Jobs() {
		t.Run(job.Name, func(t *testing.T) {
			t.Parallel()
			log := replaytest.Capture(t, job.At("1s"), events)
			results, late := replaytest.Stream(t, job.At("1s"), events)

			replayed := reconciled(t, log)
			assert.Equal(t, late, replayed.Replay.Late)
			assert.Positive(t, replayed.Differing)
			assert.Zero(t, replayed.Unexplained)

			given := reconciled(t, log, shuffledWithRepeats(results))
			assert.Equal(t, replayed.Differing, given.Differing)
			assert.Zero(t, given.Unexplained)
			for _, corrections := range []string{replayed.corrections, given.corrections} {
				assert.Zero(t, reconciled(t, log, shuffledWithRepeats(results+corrections)).Differing)
			}
			assert.Zero(t, reconciled(t, log, given.batch).Differing)

			if !strings.Contains(job.Fields, "limits") && !strings.Contains(job.Fields, "adaptive") {
				patient, _ := replaytest.Stream(t, job.At("1h"), events)
				assert.Zero(t, reconciled(t, log, patient).Differing)
			}
		})
	}
}

// Production may have lost, invented or miscounted anything.
func TestCorrectionsMendAnyResults(t *testing.T) {
	for _, job := range replaytest.Jobs() {
		if strings.Contains(job.Fields, "delta") {
			job.Fields = strings.Replace(job.Fields, ", {name: max, type: max, mapping: root = this.v}", "", 1) // No delta can lower a maximum.
		}
		t.Run(job.Name, func(t *testing.T) {
			t.Parallel()
			log := replaytest.Capture(t, job.At("1s"), replaytest.Disorderly(4, 600))
			results, _ := replaytest.Stream(t, job.At("1s"), replaytest.Disorderly(5, 700))
			found := reconciled(t, log, results)
			assert.Positive(t, found.Unexplained)
			assert.Empty(t, reconciled(t, log, results, found.corrections).Differences)
		})
	}
}

func TestCausesAreNamedByLine(t *testing.T) {
	withID := func(id, second int) string {
		return strings.Replace(replaytest.At(second), "{", fmt.Sprintf(`{"id":%d,`, id), 1)
	}
	for name, c := range map[string]struct {
		fields, events string
		want           []string
	}{
		"late": {tumbling, replaytest.At(1, 12) + "\n" + replaytest.At(3, 13), []string{`{"n":2,"sum":3.00} {"n":1,"sum":1.50} late:4`}},
		"partly late": {
			totals + "window: {type: sliding, size: 20s, slide: 10s}", replaytest.At(12, 3),
			[]string{`{"n":1,"sum":1.50} null partly_late:2`},
		},
		"rejected": {tumbling + ", limits: {max_open_windows: 1}", replaytest.At(1, 12), []string{`{"n":1,"sum":1.50} null rejected:2`}},
		"duplicate": {
			tumbling + ", dedupe: {id_mapping: root = this.id}", withID(1, 1) + withID(2, 12) + withID(2, 13) + withID(1, 14),
			[]string{`{"n":1,"sum":1.50} {"n":2,"sum":3.00} duplicate:4`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := reconciled(t, replaytest.Capture(t, c.fields, c.events))
			var got []string
			for _, d := range r.Differences {
				text := fmt.Sprintf("%s %s", d.Batch, d.Stream)
				for _, event := range d.Events {
					text += fmt.Sprintf(" %s:%d", event.Kind, event.Line)
				}
				got = append(got, text)
			}
			assert.Equal(t, c.want, got)
			assert.Zero(t, r.Unexplained)
		})
	}
}

func TestASplitSession(t *testing.T) {
	r := reconciled(t, replaytest.Capture(t, sessions, replaytest.At(0, 15, 8)))
	assert.Equal(t, []int{3, 3, 0, 1, 2, 1}, []int{r.Windows, r.Differing, r.Unexplained, r.BatchWindows, r.StreamWindows, r.SplitSessions})
	assert.Equal(t, []eventReport{{"", replay.Place{Line: 3}, "partly_late", "2025-06-15T15:06:48Z", "the watermark was at 2025-06-15T15:06:55Z"}}, r.Differences[0].Events)
	assert.Contains(t, r.verdict(), "The stream split 1 session that batch sees whole.")
	assert.JSONEq(t, line(0, 25, `"window_start":"2025-06-15T15:06:40Z","window_end":"2025-06-15T15:07:05Z","key":"a","n":3,"sum":4.50,`+
		`"timing":"correction","revision":1,"replaces":[`+windowID(0, 10)+","+windowID(8, 25)+"]"), r.corrections)
}

func TestResults(t *testing.T) {
	const right, wrong = `"n":2,"sum":3.00`, `"n":1,"sum":1.50`
	for name, c := range map[string]struct {
		results string
		// clue is in the reason for an unexplained difference, and is empty if the sides are equal.
		clue string
	}{
		"the highest revision wins": {line(0, 10, right+`,"revision":2`) + line(0, 10, wrong+`,"revision":1`), ""},
		"numbers by value":          {line(0, 10, `"n":2e0,"sum":"3"`), ""},
		"an array":                  {"[" + strings.TrimSpace(line(0, 10, right)) + "]", ""},
		"among other lines":         {"level=info\n" + replaytest.At(1) + line(0, 10, right), ""},
		"with no id":                {`{"window_start":"2025-06-15T17:06:40.000+02:00","window_end":"2025-06-15 15:06:50","key":"a",` + right + "}", ""},
		"a table's export":          {"window_id;n;sum;revision;replaces\n" + strings.ReplaceAll(windowID(0, 10), `\"`, `""`) + ";2;3;0;\n", ""},
		"a digit past float64":      {line(0, 10, `"n":2,"sum":3.00000000000000000001`), "A replay gives the batch answer"},
		"an absurd number":          {line(0, 10, `"n":2,"sum":1e999999999`), "A replay gives the batch answer"},
		"missing":                   {"\n", "still open when the events end"},
		"a restart with no state":   {line(0, 10, wrong) + line(0, 10, `"n":1,"sum":7`), "no state restarts"},
		"invented":                  {line(0, 10, right) + line(20, 30, wrong), "A replay has no such window"},
		"wrongly replaced":          {line(0, 10, right) + line(0, 20, right+`,"revision":4,"replaces":[`+windowID(0, 10)+"]"), "A replay gives the batch answer"},
	} {
		t.Run(name, func(t *testing.T) {
			log := replaytest.Capture(t, tumbling, replaytest.At(1, 2))
			r := reconciled(t, log, c.results)
			if c.clue == "" {
				assert.Empty(t, r.Differences)
				assert.Empty(t, r.corrections)
				return
			}
			require.Positive(t, r.Unexplained)
			assert.Contains(t, r.Differences[0].Reason, c.clue)
			assert.Empty(t, reconciled(t, log, c.results, r.corrections).Differences)
		})
	}
}

func TestALateEventDoesNotExplainAnotherFault(t *testing.T) {
	log := replaytest.Capture(t, tumbling, replaytest.At(1, 12, 3))
	r := reconciled(t, log, line(0, 10, `"n":7,"sum":1.50`), line(10, 20, `"n":1,"sum":1.50`))
	assert.Equal(t, 1, r.Unexplained)
	assert.Contains(t, r.Differences[0].Reason, `A replay gives {"n":1,"sum":1.50}`)
}

func TestAWindowThatBatchLacksIsEmptiedAndReplacesItself(t *testing.T) {
	r := reconciled(t, replaytest.Capture(t, tumbling, ""), line(0, 10, `"n":1,"sum":2,"revision":3`))
	assert.Contains(t, r.corrections, `"n":0,"sum":null,"timing":"correction","revision":4,"replaces":[`+windowID(0, 10)+"]}")
}

func TestDeltasThatDoNotAddUpAreLeftOutAloud(t *testing.T) {
	log := replaytest.Capture(t, "key_mapping: root = this.k, window: {size: 10s}, watermark: {max_out_of_orderness: 0s}, emit: {mode: delta}, "+
		"aggregates: [{name: n, type: count}, {name: mean, type: avg, mapping: root = this.v}]", replaytest.At(1, 2, 3))
	r := reconciled(t, log, line(0, 10, `"n":1,"mean":1.5,"revision":0`), line(0, 10, `"n":1,"mean":1.5,"revision":1`))
	assert.JSONEq(t, `{"n":2}`, string(r.Differences[0].Stream))
	assert.Contains(t, r.corrections, `"n":1,"mean":null,"timing":"correction","revision":2`)
	assert.Contains(t, strings.Join(r.Notes, ""), "Deltas of mean cannot be added up")
}

func TestBadResultsAreRefused(t *testing.T) {
	log := replaytest.Capture(t, tumbling, replaytest.At(1))
	for results, want := range map[string]string{
		replaytest.At(1):                                                 "no line is a result",
		"\n" + line(0, 10, `"n":1,"sum":1`)[:70]:                         "line 2: a result is damaged or cut short",
		line(0, 10, `"n":1`):                                             `no field "sum"`,
		line(0, 10, `"n":1,"sum":1,"revision":-1`):                       "revision -1 is not a whole number",
		line(0, 10, `"n":1,"sum":1,"replaces":"x"`):                      "replaces is not a JSON list",
		`{"window_id":"2025-06-15/2025-06-16","n":1}`:                    "is not a window_id that this config makes",
		"window_start,window_end,key,n,sum\n2025-06-15,2025-06-16,a,1,1": "needs the window_id column",
	} {
		_, err := readResults(oneFile(results), &log.Settings, true)
		assert.ErrorContains(t, err, want)
	}
}

func TestKeysStayText(t *testing.T) {
	events := strings.ReplaceAll(replaytest.At(1, 12, 3), `"a"`, `{"x":1,"timing":"/\u001b[2J\u009b\u202e"}`)
	log := replaytest.Capture(t, tumbling, events)
	r := reconciled(t, log)
	var text strings.Builder
	r.writeText(&text, false)
	assert.Contains(t, text.String(), `\u001b[2J\u009b\u202e`)
	assert.False(t, strings.ContainsAny(text.String(), "\x1b\u009b\u202e"))
	assert.Zero(t, reconciled(t, log, r.batch).Differing)
}

func FuzzAnyResultsCanBeCorrected(f *testing.F) {
	f.Add(line(0, 10, `"n":1,"sum":1.5,"revision":1,"replaces":[`+windowID(0, 25)+"]")+line(0, 25, `"n":1,"sum":2,"replaces":[`+windowID(0, 10)+"]"), true)
	f.Add(line(0, 25, `"n":1,"sum":1.5,"revision":1,"replaces":[`+windowID(0, 25)+"]")+line(40, 50, `"n":1,"sum":null`), false)
	f.Add("window_id,n,sum\n"+strings.ReplaceAll(windowID(0, 10), `\"`, `""`)+",2,3\n", false)
	events := replaytest.At(0, 15, 8)
	tapes := map[bool]*replay.EventLog{false: replaytest.Capture(f, sessions, events), true: replaytest.Capture(f, sessions+", emit: {mode: delta}", events)}
	f.Fuzz(func(t *testing.T, results string, isDelta bool) {
		log := tapes[isDelta]
		if _, err := readResults(oneFile(results), &log.Settings, true); err != nil {
			return
		}
		r := reconciled(t, log, results)
		if !isDelta && strings.HasPrefix(results, `{"wi`) && !strings.Contains(results, "\r") && !strings.Contains(results, "90071992547") {
			assert.Empty(t, reconciled(t, log, results, "\n", r.corrections).Differences)
		}
	})
}

// BenchmarkGrowth shows a steady time for each event as the input grows.
func BenchmarkGrowth(b *testing.B) {
	for _, count := range []int{25_000, 100_000, 400_000} {
		events := replaytest.Disorderly(1, count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				reconciled(b, replaytest.Capture(b, sessions, events))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/event")
		})
	}
}
