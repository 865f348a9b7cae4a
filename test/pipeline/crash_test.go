//go:build unix

package pipeline_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	configs = flag.Int("configs", 4, "how many configs the crash drill draws")
	kills   = flag.Int("kills", 10, "how often the crash drill kills the binary, under each config")
	seed    = flag.Uint64("seed", 1, "the seed of the crash drill's configs, events and moments")
)

var drillWindows = []string{
	"{type: tumbling, size: 10s}", "{type: sliding, size: 20s, slide: 10s}", "{type: session, gap: 3s}", "{type: cumulative, size: 30s, step: 10s}",
}

// drillConfig is a job whose results do not depend on where it is killed.
type drillConfig struct {
	mount mounting
	// fields has all but emit, whose own fields are apart so that the last run can add to them.
	fields, emit string
	clients      int
	// refusals is the share of writes that the output refuses.
	refusals float64
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawConfig(random *rand.Rand, window string) drillConfig {
	c := drillConfig{mount: oneOf[mounting](random, asBuffer, asProcessor), clients: oneOf(random, 1, 3), refusals: oneOf(random, 0, 0.2)}
	lateness := oneOf(random, "0s", "10s", "10s")
	c.emit = fmt.Sprintf("mode: %s, early_every: %s", oneOf(random, "total", "delta"), oneOf(random, "off", "4s"))
	if lateness != "0s" {
		c.emit += oneOf(random, "", ", on_expiry: true")
	}
	if !strings.Contains(window, "session") {
		c.emit += oneOf(random, "", ", empty_for: 20s")
	}

	// An id must outlive its windows, or a batch that is sent again could be late the second time.
	dedupe := "dedupe: {id_mapping: 'root = [this.s, this.o]', keep_for: 1d}"
	if random.IntN(3) > 0 {
		// At a limit, only offsets give an event one fate.
		limit := oneOf(random, "", "max_open_windows: 3", "max_values: 3", "max_state_bytes: 5KiB")
		dedupe = fmt.Sprintf("dedupe: {offset_mapping: root = this.o, partition_mapping: root = this.s}, limits: {%s}", limit)
		if limit != "" { // Clients that race for a shared limit would have no one right answer.
			c.clients = 1
		}
	}
	// With windows of their own, sources may race.
	scope := "source"
	if c.clients == 1 {
		scope = oneOf(random, "source", "global")
	}
	c.fields = byTime + fmt.Sprintf(`unarchive: lines, key_mapping: root = this.k, window: %s, %s, late: {allowed_lateness: %s},
  watermark: {max_out_of_orderness: 2s, source_mapping: root = this.s, scope: %s},
  aggregates: [{name: count, type: count}, {name: sum, type: sum, mapping: root = this.v}, {name: all, type: collect, mapping: root = this.o}]`,
		window, dedupe, lateness, scope)
	return c
}

func (c drillConfig) yaml(state, onShutdown string, out *receiver) string {
	return c.mount(fmt.Sprintf("%s, emit: {%s, on_shutdown: %s}%s", c.fields, c.emit, onShutdown, state), out.output)
}

// client is one source. It sends a message until it is acknowledged, and then makes the next.
type client struct {
	source  int
	random  *rand.Rand
	events  []string
	pending string
}

func (c *client) makeNext() {
	first := len(c.events)
	for offset := first; offset < first+5; offset++ {
		second := offset - c.random.IntN(3)
		if c.random.IntN(10) == 0 {
			second -= c.random.IntN(60)
		}
		c.events = append(c.events, at(second, fmt.Sprintf(`"s":%d,"o":%d,"k":"k%d","v":%d.25`, c.source, offset, c.random.IntN(2), c.random.IntN(100))))
	}
	c.pending = strings.Join(c.events[first:], "\n")
}

func (c *client) sendUntil(ctx context.Context, in door, acknowledged chan<- struct{}) {
	for ctx.Err() == nil {
		if in.offer(ctx, c.pending) {
			c.makeNext()
			select {
			case acknowledged <- struct{}{}:
			default:
			}
		} else {
			<-time.After(poll)
		}
	}
}

func TestCrashDrill(t *testing.T) {
	t.Parallel()
	for i := range *configs {
		t.Run(fmt.Sprint("config ", i), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*seed, uint64(i)))
			drill(t, drawConfig(random, drillWindows[i%len(drillWindows)]), random)
		})
	}
}

// drillQuery joins two tables, sums the pairs by window, and ranks the sums. It names its rows as byIdentity expects.
const drillQuery = `query: "
  CREATE TABLE a (k STRING, v DECIMAL(10, 2), t TIMESTAMP(3), WATERMARK FOR t AS t - INTERVAL '2' SECOND);
  CREATE TABLE b (o INT, k STRING, t TIMESTAMP(3), WATERMARK FOR t AS t - INTERVAL '2' SECOND);
  CREATE VIEW pairs AS SELECT a.v, a.t, COALESCE(MOD(b.o, 3), -1) AS kind
    FROM a LEFT JOIN b ON a.k = b.k AND b.t BETWEEN a.t - INTERVAL '3' SECOND AND a.t + INTERVAL '1' SECOND;
  CREATE VIEW sums AS SELECT window_start, window_end, kind, SUM(v) AS total, COUNT(DISTINCT v) AS amounts
    FROM HOP(TABLE pairs, DESCRIPTOR(t), INTERVAL '5' SECOND, INTERVAL '10' SECOND) GROUP BY window_start, window_end, kind;
  SELECT CAST(window_start AS STRING) AS window_id, place AS revision, kind, total, amounts
    FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY total DESC, kind) AS place FROM sums) WHERE place <= 2",
  table_mapping: 'root = ["a", "b"].index(this.s)', unarchive: lines`

// The two clients race, since a query's rows do not depend on how its tables interleave.
func TestCrashDrillOfAQuery(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]drillConfig{
		"buffer":    {mount: asBuffer, refusals: 0.2, fields: "dedupe: {offset_mapping: root = this.o, partition_mapping: root = this.s}"},
		"processor": {mount: asProcessor, fields: "dedupe: {id_mapping: root = this.o, keep_for: 1d}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.fields, c.emit, c.clients = drillQuery+", "+c.fields, "archive: none", 2
			drill(t, c, rand.New(rand.NewPCG(*seed, uint64(len(name)))))
		})
	}
}

func drill(t *testing.T, config drillConfig, random *rand.Rand) {
	directory := t.TempDir()
	out := newReceiver(t, func(*http.Request) bool { return rand.Float64() >= config.refusals })
	t.Logf("%d clients, and an output that refuses %.0f%% of writes:\n%s", config.clients, 100*config.refusals, config.yaml(withState, "keep", out))
	clients := make([]*client, config.clients)
	for i := range clients {
		clients[i] = &client{source: i, random: rand.New(rand.NewPCG(*seed, random.Uint64()))}
		clients[i].makeNext()
	}

	var startup time.Duration
	for life := range *kills {
		in := newDoor(t)
		p, began := run(t, directory, in.input()+config.yaml(withState, "keep", out)), time.Now()
		ctx, stopClients := context.WithTimeout(t.Context(), patience)
		acknowledged := make(chan struct{}, 1000)
		var sending sync.WaitGroup
		for _, c := range clients {
			sending.Go(func() { c.sendUntil(ctx, in, acknowledged) })
		}
		// One kill in five falls in the second half of starting up, where the store recovers.
		moment := startup/2 + time.Duration(random.Float64()*float64(startup/2))
		if life%5 != 4 {
			for i := range 1 + random.IntN(30) {
				select {
				case <-acknowledged:
				case <-ctx.Done():
					require.FailNow(t, "too little was acknowledged", p.log())
				}
				if i == 0 {
					startup = time.Since(began)
				}
			}
			moment = time.Duration(random.IntN(5000)) * time.Microsecond
		}
		<-time.After(moment)
		p.kill()
		stopClients()
		sending.Wait()
		require.Equal(t, -1, p.wait(), "it ended before the kill: %s", p.log())
	}

	var unacknowledged, events []string
	for _, c := range clients {
		// The repeat keeps the last run from failing if a limit rejects all else that it reads.
		unacknowledged, events = append(unacknowledged, c.events[0], c.pending), append(events, c.events...)
	}
	p := run(t, directory, fromStdin+config.yaml(withState, "flush", out))
	p.requireSuccess(p.read(unacknowledged...))

	reference := newReceiver(t, nil)
	p = run(t, t.TempDir(), fromStdin+config.yaml("", "flush", reference))
	p.requireSuccess(p.read(events...))
	want := byIdentity(t, reference.taken())
	require.Len(t, reference.taken(), len(want))
	require.Regexp(t, `results=[1-9]`, ledgerLine.FindString(p.log()))
	require.Equal(t, want, byIdentity(t, out.taken()))
	t.Logf("%d kills, %d repeats. %s", *kills, len(out.taken())-len(want), ledgerLine.FindString(p.log()))
}

// byIdentity files results by id and revision, and events by position. Repeats must be identical.
func byIdentity(t *testing.T, bodies []string) map[string]string {
	filed := map[string]string{}
	for _, body := range bodies {
		var fields struct {
			ID             string `json:"window_id"`
			Revision, S, O int
		}
		require.NoError(t, json.Unmarshal([]byte(body), &fields))
		identity := fmt.Sprint(fields)
		if earlier, repeated := filed[identity]; repeated {
			require.Equal(t, earlier, body)
		}
		filed[identity] = body
	}
	return filed
}
