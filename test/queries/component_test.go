package queries_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	_ "example.com/tidemark/plugin"
)

// batchInput gives its batches, and ends.
type batchInput struct{ batches []service.MessageBatch }

func (*batchInput) Connect(context.Context) error { return nil }
func (*batchInput) Close(context.Context) error   { return nil }

func (in *batchInput) ReadBatch(context.Context) (service.MessageBatch, service.AckFunc, error) {
	if len(in.batches) == 0 {
		return nil, nil, service.ErrEndOfInput
	}
	batch := in.batches[0]
	in.batches = in.batches[1:]
	return batch, func(context.Context, error) error { return nil }, nil
}

// toBatches makes messages of one table's lines, and batches of those, both of any size.
func toBatches(arrivals []arrival, random *rand.Rand) []service.MessageBatch {
	batches := []service.MessageBatch{nil}
	for most := pick(random, 1, 5, 50); len(arrivals) > 0; {
		var text strings.Builder
		table := arrivals[0].table
		for count := 1 + random.IntN(most); count > 0 && len(arrivals) > 0 && arrivals[0].table == table; count-- {
			text.WriteString(arrivals[0].line + "\n")
			arrivals = arrivals[1:]
		}
		message := service.NewMessage([]byte(text.String()))
		message.MetaSetMut("table", table)
		if random.IntN(4) == 0 {
			batches = append(batches, nil)
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], message)
	}
	return slices.DeleteFunc(batches, func(batch service.MessageBatch) bool { return batch == nil })
}

// runBuffer runs event_sql until its input ends, and gives each result and its id.
func runBuffer(t *testing.T, fields string, batches []service.MessageBatch) (results []string) {
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterBatchInput("batches", service.NewConfigSpec(),
		func(*service.ParsedConfig, *service.Resources) (service.BatchInput, error) {
			return &batchInput{batches}, nil
		}))
	builder := env.NewStreamBuilder()
	builder.DisableLinting()
	builder.SetLogger(slog.New(slog.DiscardHandler))
	require.NoError(t, builder.AddInputYAML("batches: {}"))
	require.NoError(t, builder.SetBufferYAML("event_sql: {"+fields+"}"))
	var mu sync.Mutex
	require.NoError(t, builder.AddConsumerFunc(func(_ context.Context, message *service.Message) error {
		mu.Lock()
		defer mu.Unlock()
		body, err := message.AsBytes()
		id, _ := message.MetaGet("event_window_id")
		results = append(results, string(body)+id)
		return err
	}))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	return results
}

// The component reads rows on other goroutines, with shortcuts that the rig does not take, and has a real store.
func TestTheComponentGivesWhatTheEngineDoes(t *testing.T) {
	forEachJob(t, *seeds/5, features{lateRows: true, failingRows: true}, func(t *testing.T, j *job, random *rand.Rand) {
		settings := compile(t, j.script)
		arrivals := j.interleave(newRig(t, settings, nil), random)
		want := playCalmly(t, settings, arrivals)
		want.results = slices.DeleteFunc(want.results, func(r result) bool { return r.cause != "" })

		fields := fmt.Sprintf("query: %q, table_mapping: root = @table, unarchive: lines, late: {output: {drop: {}}}, rejected: {output: {drop: {}}}", j.script)
		batches := toBatches(arrivals, random)
		var got []string
		if random.IntN(2) == 0 {
			fields += fmt.Sprintf(", state: {directory: %q}", t.TempDir())
			before := random.IntN(len(batches) + 1)
			got, batches = runBuffer(t, fields, batches[:before]), batches[before:]
		}
		got = append(got, runBuffer(t, fields+", emit: {on_shutdown: flush}", batches)...)
		slices.Sort(got)
		require.Equal(t, want.inAnyOrder(), got)
	})
}
