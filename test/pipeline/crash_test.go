//go:build unix

package pipeline_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	kills = flag.Int("kills", 10, "how often the crash drill kills the binary, in each mounting")
	seed  = flag.Uint64("seed", 1, "the seed of the crash drill's events and moments")
)

// Each source has its own windows, so clients may race and still have one right answer.
const drillFields = byTime + `unarchive: lines, key_mapping: root = this.k, window: {type: sliding, size: 20s, slide: 10s},
  watermark: {max_out_of_orderness: 2s, source_mapping: root = this.s, scope: source}, late: {allowed_lateness: 10s},
  dedupe: {offset_mapping: root = this.o, partition_mapping: root = this.s},
  aggregates: [{name: count, type: count}, {name: sum, type: sum, mapping: root = this.v}, {name: all, type: collect, mapping: root = this.o}]`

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
	for name, m := range map[string]mounting{"buffer": asBuffer, "processor": asProcessor} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			drill(t, m)
		})
	}
}

func drill(t *testing.T, m mounting) {
	directory, out, random := t.TempDir(), newReceiver(t, nil), rand.New(rand.NewPCG(*seed, 0))
	clients := make([]*client, 3)
	for i := range clients {
		clients[i] = &client{source: i, random: rand.New(rand.NewPCG(*seed, uint64(i+1)))}
		clients[i].makeNext()
	}

	var startup time.Duration
	for life := range *kills {
		in := newDoor(t)
		p, began := run(t, directory, in.input()+m(drillFields+withState, out.output)), time.Now()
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
		unacknowledged, events = append(unacknowledged, c.pending), append(events, c.events...)
	}
	p := run(t, directory, fromStdin+m(drillFields+withState+", emit: {on_shutdown: flush}", out.output))
	p.requireSuccess(p.read(unacknowledged...))

	reference := newReceiver(t, nil)
	p = run(t, t.TempDir(), fromStdin+m(drillFields, reference.output))
	p.requireSuccess(p.read(events...))
	want := byIdentity(t, reference.taken())
	require.Len(t, reference.taken(), len(want))
	require.Equal(t, want, byIdentity(t, out.taken()))
	t.Logf("%d kills, %d events, %d results and late events, %d repeats", *kills, len(events), len(want), len(out.taken())-len(want))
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
