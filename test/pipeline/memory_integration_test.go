//go:build integration && linux

package pipeline_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var smallCapMiB = flag.Int("cap", 400, "the memory, in MiB, of the drills that do not always run under 1 GiB")

// memoryInput is a stream whose state outgrows 1 GiB. All of its events fall in one window of time.
type memoryInput struct {
	name, fields string
	events       int
	// padding is the length of the field v, which is distinct in each event.
	padding int
}

const (
	countOnly   = "aggregates: [{name: count, type: count}]"
	withCollect = "aggregates: [{name: count, type: count}, {name: all, type: collect, mapping: root = this.v}]"
	// byOffset lets a restart read the input from its start again.
	byOffset = ", dedupe: {offset_mapping: root = this.o, partition_mapping: root = 0}"
)

var memoryInputs = []memoryInput{
	{"many keys", "key_mapping: root = this.v, " + countOnly + byOffset, 8_000_000, 0},
	{"long keys", "key_mapping: root = this.v, " + countOnly + byOffset, 80_000, 16_000},
	{"large values of many keys", "key_mapping: root = this.o, " + withCollect + byOffset, 1200, 1 << 20},
	{"large values of one key", withCollect + byOffset, 1200, 1 << 20},
	{"many ids", "dedupe: {id_mapping: root = this.v}, " + countOnly, 12_000_000, 30},
}

// memoryDrill runs one input under a cap, which the resident memory must stay below. GOMEMLIMIT
// is 124 MiB less, for the binary's own pages and the store's, which do not shrink with the cap.
type memoryDrill struct {
	t         *testing.T
	input     memoryInput
	capMiB    int
	directory string
}

func (d memoryDrill) goLimitMiB() int { return d.capMiB - 124 }

func (d memoryDrill) events() int { return d.input.events * d.capMiB / 1024 }

// run feeds the first events, or as many as it takes, and returns the process once it has ended.
func (d memoryDrill) run(fields string, events int) *process {
	d.t.Helper()
	d.t.Setenv("GOMEMLIMIT", fmt.Sprint(d.goLimitMiB(), "MiB"))
	p := run(d.t, d.directory, "shutdown_timeout: 10m\ninput: {stdin: {scanner: {line_chunks: {}}}}\n"+
		asBuffer(tenByTime+", unarchive: lines, "+d.input.fields+fields+", rejected: {output: {drop: {}}}", "{file: {path: results.jsonl}}"))
	peak := watchPeak(p)
	lines, padding := bufio.NewWriter(p.stdin), strings.Repeat("x", d.input.padding)
	for i := range events {
		if _, err := fmt.Fprintf(lines, `{"t":%d,"o":%d,"v":"%[2]d%s"}`+"\n", origin, i, padding); err != nil {
			break // It has stopped.
		}
	}
	_ = lines.Flush()
	_ = p.stdin.Close()
	var peakMiB int
	select {
	case peakMiB = <-peak:
	case <-time.After(10 * patience):
		require.FailNow(d.t, "it did not exit", p.log())
	}
	assert.Positive(d.t, peakMiB)
	d.t.Logf("peak %d MiB, exit %d, %s", peakMiB, p.wait(), ledgerLine.FindString(p.log()))
	assert.Less(d.t, peakMiB, d.capMiB, p.log())
	return p
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// watchPeak gives the most resident memory, in MiB, once the process has ended.
// Its rusage would include what the test held when it forked.
func watchPeak(p *process) <-chan int {
	peak := make(chan int, 1)
	go func() {
		kilobytes := 0
		for tick := time.Tick(poll); ; {
			select {
			case <-tick:
				status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid)) // It may have exited.
				if match := highWaterMark.FindSubmatch(status); match != nil {
					kilobytes, _ = strconv.Atoi(string(match[1]))
				}
			case <-p.exited:
				peak <- kilobytes >> 10
				return
			}
		}
	}()
	return peak
}

// eventsInResults sums the counts of all results so far.
func (d memoryDrill) eventsInResults() (events int) {
	results, err := os.ReadFile(filepath.Join(d.directory, "results.jsonl"))
	require.NoError(d.t, err)
	for line := range bytes.Lines(results) {
		var result struct{ Count int }
		require.NoError(d.t, json.Unmarshal(line, &result))
		events += result.Count
	}
	return events
}

func maxStateBytes(mebibytes int) string {
	return fmt.Sprintf(", limits: {max_state_bytes: %dMiB}", mebibytes)
}

// fillState runs until the process stops for memory, and returns how many events it added to the state.
func (d memoryDrill) fillState() int {
	p := d.run(withState, d.events())
	requireStoppedForMemory(p)
	assert.NoFileExists(d.t, filepath.Join(d.directory, "results.jsonl"))
	return booked(p, "counted")
}

// requireStored flushes the state with ample memory.
func (d memoryDrill) requireStored(events int) {
	require.Positive(d.t, events)
	d.capMiB *= 12
	p := d.run(withState+", emit: {on_shutdown: flush, archive: lines}", 0)
	p.requireSuccess(p.wait())
	require.Equal(d.t, events, d.eventsInResults())
}

func (d memoryDrill) stopsAndLosesNothingStored() { d.requireStored(d.fillState()) }

func (d memoryDrill) stopsAgainUntilItHasALimit() {
	counted := d.fillState() + d.fillState()

	smaller := d
	smaller.capMiB = d.capMiB * 3 / 5
	requireStoppedForMemory(smaller.run(withState, counted)) // With no input it could end before a collection has measured the state.

	// The advice in the message lets it go on. The limit is low, so that the state is surely past it.
	p := d.run(withState+maxStateBytes(d.goLimitMiB()/8), counted+10)
	p.requireSuccess(p.wait())
	assert.Equal(d.t, counted, booked(p, "duplicate"))
	assert.Equal(d.t, 10, booked(p, "rejected"))
	d.requireStored(counted)
}

func (d memoryDrill) stopsAndFlushes() {
	p := d.run("", d.events())
	requireStoppedForMemory(p)
	assert.Equal(d.t, booked(p, "counted"), d.eventsInResults())
}

func (d memoryDrill) rejectsAlikeAcrossRestarts() {
	// The batches in flight do not shrink with the cap, so under a small one the state gets less than half.
	const leastRoomMiB = 200
	fields := withState + maxStateBytes(min(d.goLimitMiB()/2, d.goLimitMiB()-leastRoomMiB))
	offered := d.events() / 2
	unbroken := d.run(fields, offered)
	unbroken.requireSuccess(unbroken.wait())
	counted := booked(unbroken, "counted")
	assert.Contains(d.t, unbroken.log(), "limits.max_state_bytes")
	assert.Positive(d.t, booked(unbroken, "rejected"))
	assert.Equal(d.t, offered, counted+booked(unbroken, "rejected"))

	require.NoError(d.t, os.RemoveAll(filepath.Join(d.directory, "state")))
	for _, events := range []int{counted / 2, counted + 10} {
		p := d.run(fields, events)
		p.requireSuccess(p.wait())
		assert.Equal(d.t, min(events, counted), booked(p, "counted")+booked(p, "duplicate"))
	}
}

func drillEachInput(t *testing.T, capMiB int, story func(memoryDrill)) {
	for _, input := range memoryInputs {
		t.Run(input.name, func(t *testing.T) { story(memoryDrill{t, input, capMiB, t.TempDir()}) })
	}
}

func TestEachInputUnderOneGiB(t *testing.T) {
	drillEachInput(t, 1024, memoryDrill.stopsAndLosesNothingStored)
}

func TestEachInputStopsAgainUntilItHasALimit(t *testing.T) {
	drillEachInput(t, *smallCapMiB, memoryDrill.stopsAgainUntilItHasALimit)
}

func TestEachInputIsFlushedWithoutState(t *testing.T) {
	drillEachInput(t, *smallCapMiB, memoryDrill.stopsAndFlushes)
}

func TestEachInputIsRejectedAlikeAcrossRestarts(t *testing.T) {
	drillEachInput(t, *smallCapMiB, memoryDrill.rejectsAlikeAcrossRestarts)
}

func TestStateLessThanDoublesTheMemoryOfALongFiring(t *testing.T) {
	const keys, day = 1000, 86400
	var events []string
	for key := range keys {
		events = append(events, at(0, fmt.Sprint(`"k":`, key)))
	}
	peakWith := func(state string) int {
		p := run(t, t.TempDir(), fromStdin+asBuffer(byTime+"key_mapping: root = this.k, window: {size: 1m}, "+
			"watermark: {max_out_of_orderness: 0s}, emit: {empty_for: 1d, on_shutdown: flush}"+state, "{drop: {}}"))
		peak := watchPeak(p)
		p.write(append(events, at(day, `"k":0`))...)
		peakMiB := <-peak
		p.requireSuccess(p.wait())
		assert.Equal(t, keys*1440+1, booked(p, "results"))
		return peakMiB
	}
	inMemory, stored := peakWith(""), peakWith(withState)
	t.Logf("peak %d MiB with state, and %d MiB without", stored, inMemory)
	assert.Less(t, stored, 2*inMemory)
}
