//go:build unix

package pipeline_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const refusing = `{reject: it is down}`

// inEachDeath runs a story with an output that refuses every write, and with one that never answers.
func inEachDeath(t *testing.T, story func(t *testing.T, m mounting, deadOutput string)) {
	inEach(t, func(t *testing.T, m mounting) {
		t.Run("refuses", func(t *testing.T) {
			t.Parallel()
			story(t, m, refusing)
		})
		t.Run("hangs", func(t *testing.T) {
			t.Parallel()
			story(t, m, hanging(t))
		})
	})
}

func hanging(t *testing.T) string {
	return newReceiver(t, func(request *http.Request) bool {
		<-request.Context().Done()
		return false
	}).output
}

func TestSilentInputStillGetsItsLastWindow(t *testing.T) {
	inEach(t, func(t *testing.T, m mounting) {
		in, out := newDoor(t), newReceiver(t, nil)
		p := run(t, t.TempDir(), in.input()+m(byTime+`window: {size: 1s}, unarchive: lines,
  watermark: {max_out_of_orderness: 0s, idle_timeout: 100ms, advance_when_idle: true}`, out.output))
		in.send(p, at(0)+"\n"+at(0))
		out.await(t, "[0,1)=2 on_time")
		p.requireSuccess(p.terminate())
	})
}

func TestTerminationFlushes(t *testing.T) {
	inEach(t, func(t *testing.T, m mounting) {
		in, out := newDoor(t), newReceiver(t, nil)
		p := run(t, t.TempDir(), in.input()+m(tenByTime, out.output))
		in.send(p, at(1), at(4), at(12))
		p.requireSuccess(p.terminate())
		assert.Equal(t, []string{"[0,10)=2 on_time", "[10,20)=1 flush"}, out.summaries())
		assert.Contains(t, p.log(), "Ledger: received=3 counted=3 late=0 rejected=0 duplicate=0 partly_late=0 results=2")
	})
}

func TestDeadOutputAtTheEndOfInputFails(t *testing.T) {
	inEachDeath(t, func(t *testing.T, m mounting, dead string) {
		p := run(t, t.TempDir(), fromStdin+m(tenByTime+", emit: {drain_timeout: 200ms}", dead))
		assert.Equal(t, 1, p.read(at(1), at(12), at(2), "{"))
		assert.Regexp(t, "level=error .*undelivered: 2 results, 1 late events and 1 rejected events", p.log())
	})
}

// The host's shutdown_timeout ends the process long before the drain timeout.
func TestDeadOutputAtTerminationFails(t *testing.T) {
	inEachDeath(t, func(t *testing.T, m mounting, dead string) {
		in := newDoor(t)
		p := run(t, t.TempDir(), "shutdown_timeout: 1s\n"+in.input()+m(tenByTime, dead))
		in.send(p, at(1), at(12))
		assert.Equal(t, 1, p.terminate())
		assert.Contains(t, p.log(), "undelivered: 2 results")
	})
}

func TestDeadOutputWithStateLosesNothing(t *testing.T) {
	inEachDeath(t, func(t *testing.T, m mounting, dead string) {
		directory, in, out := t.TempDir(), newDoor(t), newReceiver(t, nil)
		p := run(t, directory, "shutdown_timeout: 1s\n"+in.input()+m(tenByTime+withState, dead))
		in.send(p, at(1), at(12), at(2), "{")
		p.requireSuccess(p.terminate())

		p = run(t, directory, fromStdin+m(tenByTime+withState, out.output))
		p.requireSuccess(p.read())
		assert.ElementsMatch(t, []string{"[0,10)=1 on_time", at(2), "{"}, out.summaries())
	})
}

func TestOneKeysResultsStayInOrderThroughAFlakyServer(t *testing.T) {
	inEach(t, func(t *testing.T, m mounting) {
		var requests atomic.Int64
		out := newReceiver(t, func(*http.Request) bool { return requests.Add(1)%7 != 2 })
		var events []string
		want := map[string][]string{}
		for window := range 20 {
			for _, key := range []string{"a", "b", "c"} {
				events = append(events, at(window*10, `"k":"`+key+`"`))
				want[key] = append(want[key], fmt.Sprintf("%s[%d,%d)=1", key, window*10, window*10+10))
			}
		}
		// As one message, so that the first write holds three keys and fails in part, however slow the machine.
		p := run(t, t.TempDir(), "input: {stdin: {scanner: {to_the_end: {}}}}\n"+m(tenByTime+", key_mapping: root = this.k, unarchive: lines", out.output))
		p.requireSuccess(p.read(events...))

		got := map[string][]string{}
		for _, summary := range out.summaries() {
			got[summary[:1]] = slices.Compact(append(got[summary[:1]], strings.Fields(summary)[0]))
		}
		assert.Equal(t, want, got)
	})
}

func TestEveryEventRejectedFails(t *testing.T) {
	inEach(t, func(t *testing.T, m mounting) {
		config := fromStdin + m(tenByTime, "{drop: {}}")
		p := run(t, t.TempDir(), config)
		assert.Equal(t, 1, p.read(`{"time":1}`, `{"time":2}`))
		assert.Regexp(t, "every event was rejected, 2 in all.*timestamp_mapping", p.log())

		p = run(t, t.TempDir(), config)
		p.requireSuccess(p.read(`{"time":1}`, at(1)))
	})
}

func TestInlineWithOpenWindowsFails(t *testing.T) {
	t.Parallel()
	p := run(t, t.TempDir(), fromStdin+"pipeline: {threads: 1, processors: [{event_window: {"+tenByTime+"}}]}\noutput: {drop: {}}")
	require.Equal(t, 1, p.read(at(1), at(12)))
	assert.Contains(t, p.log(), "undelivered: 1 open windows")
}
