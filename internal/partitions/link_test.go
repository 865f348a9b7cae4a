package partitions_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/partitions"
)

type input struct {
	subscribers []partitions.Subscriber
	superseded  bool
}

func (in *input) SetSubscribers(s []partitions.Subscriber) { in.subscribers = s }
func (*input) CheckChangelog(_, _ string) error            { return nil }
func (in *input) Supersede()                               { in.superseded = true }

type listener struct {
	partitions.Listener
	name string
}

func subscriber(name string) partitions.Subscriber {
	return partitions.Subscriber{Listener: &listener{name: name}}
}

type passThrough struct{}

func (passThrough) Process(_ context.Context, msg *service.Message) (service.MessageBatch, error) {
	return service.MessageBatch{msg}, nil
}
func (passThrough) Close(context.Context) error { return nil }

// streams runs two streams in streams mode. Each has two processors, and the
// first of each is labelled "orders". It returns their resources by name.
func streams(t *testing.T) map[string]*service.Resources {
	dir := t.TempDir()
	args := []string{"connect", "streams", "--no-api", "--log.level", "none"}
	for _, name := range []string{"a", "b"} {
		path := filepath.Join(dir, name+".yaml")
		require.NoError(t, os.WriteFile(path, []byte(`
input: { generate: { interval: 1h, mapping: root = 1 } }
pipeline: { processors: [ { label: orders, probe: `+name+`-input }, { probe: `+name+`-window } ] }
output: { drop: {} }`), 0o600))
		args = append(args, path)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var mu sync.Mutex
	found := map[string]*service.Resources{}
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterProcessor("probe", service.NewConfigSpec().Field(service.NewStringField("")),
		func(conf *service.ParsedConfig, res *service.Resources) (service.Processor, error) {
			name, err := conf.FieldString()
			mu.Lock()
			defer mu.Unlock()
			found[name] = res
			if len(found) == 4 {
				stop()
			}
			return passThrough{}, err
		}))
	_, err := service.RunCLIToCode(ctx, service.CLIOptSetArgs(args...), service.CLIOptSetEnvironment(env))
	require.Len(t, found, 4, "the command ended with %v", err)
	return found
}

func TestEitherSideMayComeFirstAndStreamsStayApart(t *testing.T) {
	res := streams(t)
	a, b := &input{}, &input{}
	windowA, windowB := subscriber("a"), subscriber("b")

	partitions.Listen(res["a-window"], "orders", windowA)
	partitions.Offer(res["b-input"], b)
	require.ErrorContains(t, partitions.Check(res["a-window"], "orders", "", ""), `no kafka_franz input of this stream is labelled "orders"`)
	partitions.Offer(res["a-input"], a)
	require.NoError(t, partitions.Check(res["a-window"], "orders", "", ""))
	partitions.Listen(res["b-window"], "orders", windowB)

	assert.Equal(t, []partitions.Subscriber{windowA}, a.subscribers)
	assert.Equal(t, []partitions.Subscriber{windowB}, b.subscribers)
	assert.False(t, a.superseded || b.superseded)
}

func TestReloadReplacesWhatWasNeverClosed(t *testing.T) {
	res := streams(t)
	old, fresh := &input{}, &input{}
	withdrawOld := partitions.Offer(res["a-input"], old)
	oldSubscription := partitions.Listen(res["a-window"], "orders", subscriber("old"))
	withdrawFresh := partitions.Offer(res["a-input"], fresh)
	window := subscriber("fresh")
	subscription := partitions.Listen(res["a-window"], "orders", window)
	assert.True(t, old.superseded)
	assert.Equal(t, []partitions.Subscriber{window}, fresh.subscribers)

	withdrawOld()
	oldSubscription.Close()
	require.NoError(t, partitions.Check(res["a-window"], "orders", "", ""))
	assert.Equal(t, []partitions.Subscriber{window}, fresh.subscribers)

	subscription.Close()
	assert.Empty(t, fresh.subscribers)
	withdrawFresh()
	require.Error(t, partitions.Check(res["a-window"], "orders", "", ""))
}

func TestSeveralWindowsFollowOneInput(t *testing.T) {
	res, in := streams(t), &input{}
	partitions.Offer(res["a-input"], in)
	partitions.Listen(res["a-input"], "orders", subscriber("hourly"))
	partitions.Listen(res["a-window"], "orders", subscriber("daily"))
	assert.Len(t, in.subscribers, 2)
}

func TestOriginIsReadWithoutAllocating(t *testing.T) {
	plain := service.NewMessage(nil)
	_, ok := partitions.OriginOf(plain)
	assert.False(t, ok)

	msg := plain.WithContext(&partitions.Carrier{Context: t.Context(), Origin: partitions.Origin{Next: 7}}).Copy()
	var origin partitions.Origin
	assert.Zero(t, testing.AllocsPerRun(10, func() { origin, _ = partitions.OriginOf(msg) }))
	assert.EqualValues(t, 7, origin.Next)
}
