//go:build unix

package pipeline_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const reloaded = "Updated main config"

// reload rewrites the config until the watcher, which starts after the stream, has noticed.
func reload(p *process, config string) {
	p.t.Helper()
	for range 10 {
		writeConfig(p.t, p.command.Dir, config)
		if assert.Eventually(new(assert.CollectT), func() bool { return strings.Contains(p.log(), "config updated") }, patience/10, poll) {
			return
		}
	}
	require.FailNow(p.t, "the watcher noticed nothing", p.log())
}

func TestReloadKeepsTheWindows(t *testing.T) {
	inEach(t, func(t *testing.T, m mounting) {
		in, before, after := newDoor(t), newReceiver(t, nil), newReceiver(t, nil)
		p := run(t, t.TempDir(), in.input()+m(tenByTime+withState, before.output), "--watcher")
		in.send(p, at(1), at(2))
		reload(p, in.input()+m(tenByTime+withState, after.output))
		p.awaitLog(reloaded)
		in.send(p, at(3), at(12))
		p.requireSuccess(p.terminate())
		assert.Empty(t, before.summaries())
		assert.Equal(t, []string{"[0,10)=3 on_time"}, after.summaries())
	})
}

func TestReloadRepairsADeadOutput(t *testing.T) {
	t.Parallel()
	const fields = tenByTime + withState + ", emit: {drain_timeout: 200ms}"
	in, out := newDoor(t), newReceiver(t, nil)
	p := run(t, t.TempDir(), in.input()+asBuffer(fields, refusing), "--watcher")
	in.send(p, at(1), at(12))
	reload(p, in.input()+asBuffer(fields, out.output))
	out.await(t, "[0,10)=1 on_time")
	select {
	case <-p.exited:
		require.FailNow(t, "giving up the old output ended the process", p.log())
	case <-time.After(4 * time.Second): // RunCLI waits three for a host that is stuck.
	}
	p.requireSuccess(p.terminate())
}

// The host builds the buffer before the output, and does not close it when the output cannot be built.
func TestReloadAfterOneThatFailed(t *testing.T) {
	t.Parallel()
	in, out := newDoor(t), newReceiver(t, nil)
	p := run(t, t.TempDir(), in.input()+asBuffer(tenByTime+withState, "{drop: {}}"), "--watcher")
	in.send(p, at(1))
	reload(p, fromStdin+asBuffer(tenByTime+withState, "{resource: missing}"))
	p.awaitLog("Failed to apply updated config")
	writeConfig(t, p.command.Dir, in.input()+asBuffer(tenByTime+withState, out.output))
	p.awaitLog(reloaded)
	in.send(p, at(2), at(12))
	p.requireSuccess(p.terminate())
	assert.Equal(t, []string{"[0,10)=2 on_time"}, out.summaries())
}

func TestStreamsAreApart(t *testing.T) {
	t.Parallel()
	directory, in, out := t.TempDir(), newDoor(t), newReceiver(t, nil)
	writeConfig(t, directory, "")
	writeFile(t, directory, "sound.yaml", in.input()+asProcessor(tenByTime, out.output))
	writeFile(t, directory, "broken.yaml", fmt.Sprintf("input: {generate: {count: 1, mapping: 'root = %s'}}\n", at(1))+
		asBuffer(tenByTime+", emit: {drain_timeout: 200ms}", refusing))
	p := connect(t, directory, "streams", "--no-api", "-o", "config.yaml", "sound.yaml", "broken.yaml")
	p.awaitLog("undelivered: 1 results")
	in.send(p, at(1), at(2))
	assert.Equal(t, 1, p.terminate())
	assert.Equal(t, []string{"[0,10)=2 flush"}, out.summaries())
	assert.Regexp(t, "Ledger: received=2 .*stream=sound", p.log())
}

func TestProcessorResourceIsRefused(t *testing.T) {
	t.Parallel()
	p := run(t, t.TempDir(), fromStdin+`
pipeline: {threads: 1, processors: [{resource: shared}]}
processor_resources: [{label: shared, event_window: {`+tenByTime+`, output: {drop: {}}}}]
output: {drop: {}}`)
	assert.Equal(t, 1, p.read(at(1)), p.log())
	assert.Regexp(t, "cannot be in processor_resources.*input.processors", p.log())
}

func TestTheTestCommandTouchesNoState(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	config := fromStdin + asProcessor(tenByTime+withState, "{drop: {}}")
	p := run(t, directory, config)
	p.requireSuccess(p.read(at(100)))
	before := hashes(t, filepath.Join(directory, "state"))

	const unitTest = `
  - name: %s
    target_processors: /pipeline/processors
    input_batch: [{content: '%s'}]
    output_batches: []`
	writeConfig(t, directory, config+"tests:"+fmt.Sprintf(unitTest, "first", at(200))+fmt.Sprintf(unitTest, "second", at(300)))
	p = connect(t, directory, "test", "config.yaml")
	p.requireSuccess(p.wait())
	assert.Contains(t, p.log(), "succeeded")
	assert.Equal(t, before, hashes(t, filepath.Join(directory, "state")))
}
