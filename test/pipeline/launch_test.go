//go:build unix

package pipeline_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store/pebblestore"
	"example.com/tidemark/internal/testkit/kafkatest"
)

const (
	refusalLogged = "the new config was refused"
	// otherSize is refused by the state of tenByTime.
	otherSize = byTime + `window: {size: 20s}, watermark: {max_out_of_orderness: 0s}`
)

func TestASignalDuringTheLaunchFlushes(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"run", "stream.yaml"}, {"streams", "--no-api", "-o", "config.yaml", "stream.yaml"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			directory, out := t.TempDir(), newReceiver(t, nil)
			p := run(t, directory, fromStdin+asBuffer(tenByTime+withState, out.output))
			p.requireSuccess(p.read(at(1)))

			// The launch lasts for as long as the state is locked.
			lock, err := pebblestore.Open(t.Context(), filepath.Join(directory, "state"), pebblestore.Options{})
			require.NoError(t, err)
			stream := fromStdin + asBuffer(tenByTime+withState+", emit: {on_shutdown: flush}", out.output)
			if args[0] == "run" {
				stream += "http: {enabled: false}"
			}
			writeConfig(t, directory, "")
			writeFile(t, directory, "stream.yaml", stream)
			p = connect(t, directory, args...)
			p.awaitLog("Input type stdin is now active")
			require.NoError(t, p.command.Process.Signal(syscall.SIGTERM))
			require.NoError(t, lock.Close())
			p.requireSuccess(p.wait())
			assert.Equal(t, []string{"[0,10)=1 flush"}, out.summaries())
		})
	}
}

// requireRefused offers an event until the input has listened and has not acknowledged it.
func requireRefused(p *process, in door, event string) {
	p.t.Helper()
	p.awaitLog(refusalLogged)
	assert.Regexp(p.t, refusalLogged+".*window.size", p.log())
	for range 3 {
		ctx, cancel := context.WithTimeout(p.t.Context(), 300*time.Millisecond)
		require.False(p.t, in.offer(ctx, event))
		<-ctx.Done()
		cancel()
	}
}

func TestARefusedReloadCanBePutBack(t *testing.T) {
	t.Parallel()
	for name, m := range map[string]mounting{"buffer": asBuffer, "processor": asProcessor} {
		t.Run(name, func(t *testing.T) {
			if name == "processor" && testing.Short() {
				t.Skip("Benthos takes 22 s to stop a processor that holds a batch")
			}
			t.Parallel()
			in, out := newDoor(t), newReceiver(t, nil)
			good := in.input() + m(tenByTime+withState, out.output)
			p := run(t, t.TempDir(), good, "--watcher")
			in.send(p, at(1))
			reload(p, in.input()+m(otherSize+withState, out.output))
			requireRefused(p, in, at(2))
			writeConfig(t, p.command.Dir, good)
			in.send(p, at(3), at(12))
			p.requireSuccess(p.terminate())
			assert.Equal(t, []string{"[0,10)=2 on_time"}, out.summaries())
		})
	}
}

func TestARefusedUpdateOfAStreamCanBePutBack(t *testing.T) {
	t.Parallel()
	directory, api, in, out := t.TempDir(), newDoor(t), newDoor(t), newReceiver(t, nil)
	writeFile(t, directory, "config.yaml", fmt.Sprintf("http: {address: %q}", api.address))
	p := connect(t, directory, "streams", "-o", "config.yaml")
	submit := func(method, stream, config string) (status int) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			request, err := http.NewRequest(method, "http://"+api.address+"/streams/"+stream, strings.NewReader(config))
			require.NoError(c, err)
			response, err := http.DefaultClient.Do(request)
			require.NoError(c, err)
			require.NoError(c, response.Body.Close())
			status = response.StatusCode
		}, patience, poll)
		return status
	}
	good := in.input() + asBuffer(tenByTime+withState, out.output)
	require.Equal(t, http.StatusOK, submit(http.MethodPost, "orders", good))
	in.send(p, at(1))
	submit(http.MethodPut, "orders", in.input()+asBuffer(otherSize+withState, out.output))
	requireRefused(p, in, at(2))
	assert.NotEqual(t, http.StatusOK, submit(http.MethodPost, "new", fromStdin+asBuffer(otherSize+withState, out.output)), "a first start")
	require.Equal(t, http.StatusOK, submit(http.MethodPut, "orders", good))
	in.send(p, at(3), at(12))
	p.requireSuccess(p.terminate())
	assert.Equal(t, []string{"[0,10)=2 on_time"}, out.summaries())
}

func TestARefusedReloadLeavesRecordsInTheirTopic(t *testing.T) {
	t.Parallel()
	cluster, _ := kafkatest.Fake(t)
	cluster.CreateTopic(t, "events", 1, nil)
	cluster.Produce(t, kafkatest.Records("events", 0, at(1), at(12))...)
	input := fmt.Sprintf("input: {kafka_franz: {seed_brokers: [%q], topics: [events], consumer_group: g}}\n", cluster.Addr)
	out := newReceiver(t, nil)
	good := input + asBuffer(tenByTime+withState, out.output)
	p := run(t, t.TempDir(), good, "--watcher")
	out.await(t, "[0,10)=1 on_time")
	reload(p, input+asBuffer(otherSize+withState, out.output))
	p.awaitLog(refusalLogged)
	cluster.Produce(t, kafkatest.Records("events", 0, at(13), at(22))...)
	require.Eventually(t, func() bool { return strings.Count(p.log(), "Assigned partitions") == 2 }, patience, poll)
	writeConfig(t, p.command.Dir, good)
	out.await(t, "[10,20)=2 on_time")
}

func TestAFirstStartThatIsRefusedFailsUnderTheWatcher(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	p := run(t, directory, fromStdin+asBuffer(tenByTime+withState, "{drop: {}}"))
	p.requireSuccess(p.read(at(1)))
	p = run(t, directory, fromStdin+asBuffer(otherSize+withState, "{drop: {}}"), "--watcher")
	assert.Equal(t, 1, p.wait(), p.log())
}
