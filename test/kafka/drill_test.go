//go:build integration

package kafka_test

import (
	"context"
	"flag"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/kafkatest"
)

var rounds = flag.Int("rounds", 1, "how many times the drill goes through its faults")

// drill is a group of processes under load.
type drill struct {
	*site
	t       *testing.T
	running []*process
	started []*process
}

func TestDrill(t *testing.T) {
	broker, f := kafkatest.Start(t), newFleet()
	d := &drill{site: newSite(t, broker.Cluster, 12, "-deltas", "-totals", "-unbroken"), t: t}
	stopLoad := d.load(f)
	for range 3 {
		d.add()
	}
	d.settle("started")
	for round := range *rounds {
		d.take().kill()
		d.settle("killed one")
		d.add()
		d.settle("added one")

		frozen := d.take()
		require.NoError(t, frozen.command.Process.Signal(syscall.SIGSTOP))
		d.settle("froze one past its timeout")
		require.NoError(t, frozen.command.Process.Signal(syscall.SIGCONT))
		d.running = append(d.running, frozen)
		d.settle("resumed it")

		if round%2 == 0 {
			broker.Kill()
		}
		broker.Restart(t)
		d.settle("restarted the broker")
	}
	trips := stopLoad()
	d.closeWindows(t, 12)
	got := d.awaitReport(t, "-deltas", sumOfDeltas, f.want)
	for _, p := range d.running {
		assert.Contains(t, p.stop(t), "late=0 rejected=0")
	}

	unbroken := d.start(t, "first_stage", input+"consumer_group=unbroken", window+"state.kafka.topic=unbroken-state",
		window+"output.kafka_franz.topic="+d.topic+"-unbroken")
	want := d.awaitReport(t, "-unbroken", sumOfDeltas, f.want)
	unbroken.stop(t)
	for id, r := range want {
		if r.Key != lastColor {
			require.Equal(t, r, got[id])
		}
	}

	d.start(t, "second_stage")
	d.awaitReport(t, "-totals", latestTotals, f.want)

	deltas, fenced := d.Consume(t, d.topic+"-deltas"), 0
	for _, p := range d.started {
		fenced += strings.Count(p.log(), "Dropping the uncommitted work")
	}
	t.Logf("%d trips, %d results, %d of them repeats, %d fenced commits", trips, len(deltas), len(deltas)-len(distinct(t, deltas)), fenced)
}

// load sends about 4,000 trips a second until stop is called, which returns how many.
func (d *drill) load(f *fleet) (stop func() int) {
	client, sent := d.Client(d.t), 0
	loading, cancel := context.WithCancel(d.t.Context())
	failure := make(chan error, 1)
	go func() {
		var err error
		for pace := time.Tick(30 * time.Millisecond); err == nil && loading.Err() == nil; <-pace {
			trips := f.trips(120)
			err = client.ProduceSync(d.t.Context(), d.spread(trips, d.partitions)...).FirstErr()
			sent += len(trips)
		}
		failure <- err
	}()
	return func() int {
		cancel()
		require.NoError(d.t, <-failure)
		return sent
	}
}

func (d *drill) add() {
	p := d.start(d.t, "first_stage", quickGroup...)
	d.running, d.started = append(d.running, p), append(d.started, p)
}

// take picks the process that has gone longest without a fault.
func (d *drill) take() *process {
	p := d.running[0]
	d.running = d.running[1:]
	return p
}

// settle waits until the running processes share the partitions evenly, and each counts trips.
func (d *drill) settle(after string) {
	started := time.Now()
	d.awaitMembers(d.t, d.topic+"-deltas", len(d.running))
	for _, p := range d.running {
		p.awaitMetric(d.t, "event_window_sources", int(d.partitions)/len(d.running))
	}
	for _, p := range d.running {
		before := p.metric(events("counted"))
		require.Eventually(d.t, func() bool { return p.metric(events("counted")) > before+500 }, patience, 2*glance, after)
	}
	d.t.Logf("%s: settled in %s", after, time.Since(started).Round(100*time.Millisecond))
}
