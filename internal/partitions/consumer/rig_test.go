package consumer_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/consumer"
	"example.com/tidemark/internal/partitions/lineage"
	"example.com/tidemark/internal/store"
)

// rig is a consumer whose input is the test. Events are seconds, and windows are ten long.
type rig struct {
	*consumer.Consumer
	t *testing.T
	// all are the partitions that were ever assigned.
	all []partitions.ID

	mu   sync.Mutex
	sent []string
}

// start must be called in a synctest bubble.
func start(t *testing.T, watermark, more string) *rig {
	return startRouted(t, watermark, more, func(out *emit.Output) emit.Routes { return emit.Routes{out, out, out} })
}

func startRouted(t *testing.T, watermark, more string, route func(*emit.Output) emit.Routes) *rig {
	parsed, err := config.EventWindow.Spec(config.Buffer).ParseYAML(`
timestamp_mapping: root = this.at
timestamp_format: unix
window: { size: 10s }
watermark: { max_out_of_orderness: 0s, partitions_from: orders, `+watermark+` }
`+more, nil)
	require.NoError(t, err)
	cfg, err := config.Parse(parsed, config.Buffer)
	require.NoError(t, err)

	r := &rig{t: t, Consumer: consumer.New(cfg, extract.New(cfg, nil), service.MockResources())}
	out := &emit.Output{Name: "output", Write: r.write}
	require.NoError(t, r.Start(t.Context(), route(out), nil))
	t.Cleanup(func() { r.Stop(context.Background(), false) })
	return r
}

func (r *rig) write(_ context.Context, batch service.MessageBatch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, message := range batch {
		kind, _ := message.MetaGet("event_window_kind")
		if kind == "result" {
			tree, _ := message.AsStructured()
			result := tree.(map[string]any)
			kind = fmt.Sprintf("%s=%v %s", result["window_start"].(string)[17:19], result["count"], result["timing"])
			if source, ok := result["source"]; ok {
				kind = fmt.Sprint(source, " ", kind)
			}
		} else if err := message.GetError(); err != nil {
			kind = err.Error()
		}
		r.sent = append(r.sent, kind)
	}
	return nil
}

// take returns what has left since the last call, such as "10=2 on_time".
func (r *rig) take() []string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	sent := r.sent
	r.sent = nil
	return sent
}

// assign gives a partition for each changelog, which is nil without state.kafka.
func (r *rig) assign(logs ...*changelog) (assigned []*assignment) {
	var given []partitions.Assignment
	for i, log := range logs {
		l := &assignment{id: partitions.ID{Topic: "orders", Partition: int32(i)}, log: log}
		l.set(partitions.Backlog)
		assigned, given = append(assigned, l), append(given, l)
		if i == len(r.all) {
			r.all = append(r.all, l.id)
		}
	}
	r.Assigned(given, r.all)
	for _, l := range assigned {
		restored, err := r.Restore(r.t.Context(), l)
		require.NoError(r.t, err)
		l.from = partitions.NoOffset
		if restored != nil {
			l.from = restored.From
		}
	}
	return assigned
}

func (r *rig) revoke(why partitions.Reason, assigned ...*assignment) {
	var lost []partitions.Assignment
	for _, l := range assigned {
		l.ended.Store(true)
		lost = append(lost, l)
	}
	r.Revoked(r.t.Context(), lost, why)
}

// apply returns whether the batch is acknowledged, which may change later.
func (r *rig) apply(batch ...*service.Message) *atomic.Bool {
	var acknowledged atomic.Bool
	_, err := r.Apply(r.t.Context(), batch, func() { require.False(r.t, acknowledged.Swap(true)) })
	require.NoError(r.t, err)
	synctest.Wait()
	return &acknowledged
}

// assignment is an assignment that does what the test says.
type assignment struct {
	id  partitions.ID
	log *changelog
	// from is what Restore returned.
	from, next int64
	// group is the group's offset, and start that of the current delivery.
	group, start      int64
	delivery, rewinds uint32
	readFrom          *lineage.Log

	status, acknowledged         atomic.Int64
	ended, paused, pausedByOther atomic.Bool
}

func (l *assignment) ID() partitions.ID                            { return l.id }
func (l *assignment) Status() partitions.Status                    { return partitions.Status(l.status.Load()) }
func (l *assignment) set(status partitions.Status)                 { l.status.Store(int64(status)) }
func (l *assignment) SetPaused(_ partitions.Listener, paused bool) { l.paused.Store(paused) }
func (l *assignment) PausedByOther(partitions.Listener) bool       { return l.pausedByOther.Load() }
func (l *assignment) Ended() bool                                  { return l.ended.Load() }
func (l *assignment) Acknowledged() int64                          { return l.acknowledged.Load() }
func (l *assignment) GroupOffset() int64                           { return l.group }
func (l *assignment) Renew()                                       { l.ended.Store(true) }

func (l *assignment) OpenStore(context.Context, string) (store.Store, error) {
	return &claim{l.log, l.log.epoch.Add(1)}, nil
}

// batch is a new delivery of the next records.
func (l *assignment) batch(seconds ...int) (batch service.MessageBatch) {
	l.delivery, l.start = l.delivery+1, l.next
	for _, at := range seconds {
		batch = append(batch, l.message(l.next, at))
		l.next++
	}
	return batch
}

// message is one made from the record at an offset, in the current delivery.
func (l *assignment) message(offset int64, at int) *service.Message {
	origin := partitions.Origin{Assignment: l, Log: l.readFrom, Next: offset + 1, From: l.start, Delivery: l.delivery, Rewinds: l.rewinds}
	return service.NewMessage(fmt.Appendf(nil, `{"at":%d}`, at)).WithContext(&partitions.Carrier{Context: context.Background(), Origin: origin})
}

// changelog takes commits from the latest to have opened it.
type changelog struct {
	epoch   atomic.Int64
	down    atomic.Bool
	mu      sync.Mutex
	entries map[string][]byte
}

func newChangelog() *changelog { return &changelog{entries: map[string][]byte{}} }

type claim struct {
	*changelog
	claimed int64
}

func (c *claim) Load(_ context.Context, visit func(key, value []byte) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(c.entries)) {
		if err := visit([]byte(key), c.entries[key]); err != nil {
			return err
		}
	}
	return nil
}

func (c *claim) Commit(_ context.Context, batch *store.Batch) error {
	if c.claimed != c.epoch.Load() {
		return partitions.ErrFenced
	}
	if c.down.Load() {
		return context.DeadlineExceeded
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, value := range batch.All() {
		c.entries[string(key)] = slices.Clone(value)
		if value == nil {
			delete(c.entries, string(key))
		}
	}
	return nil
}

func (c *claim) Close() error { return nil }

func (*assignment) Exchange(context.Context, string) (partitions.Exchange, error) {
	return nil, errors.ErrUnsupported
}
