package schemaregistry_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	_ "example.com/tidemark/plugin/schemaregistry"
)

type fakeRegistry struct {
	*srfake.Registry
	t        *testing.T
	requests atomic.Int64
}

func newRegistry(t *testing.T, options ...srfake.Option) *fakeRegistry {
	r := &fakeRegistry{Registry: srfake.New(options...), t: t}
	t.Cleanup(r.Close)
	r.Intercept(func(http.ResponseWriter, *http.Request) bool {
		r.requests.Add(1)
		return false
	})
	return r
}

func header(id int) string { return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id))) }

// add registers a schema, and returns the header of its records.
func (r *fakeRegistry) add(subject string, schema sr.Schema) string {
	id, _, err := r.RegisterSchema(subject, schema)
	require.NoError(r.t, err)
	return header(id)
}

func (r *fakeRegistry) failNext(requests int64, status int) {
	var failed atomic.Int64
	r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		fails := failed.Add(1) <= requests
		if fails {
			http.Error(w, "not now", status)
		}
		return fails
	})
}

func (r *fakeRegistry) config(fields string) string {
	return fmt.Sprintf("schema_registry_decode: {url: %q, %s}", r.URL(), fields)
}

// decode passes one batch through the processor.
func (r *fakeRegistry) decode(fields string, records ...string) service.MessageBatch {
	r.t.Helper()
	builder := service.NewResourceBuilder()
	require.NoError(r.t, builder.AddProcessorYAML("label: decode\n"+r.config(fields)))
	resources, stop, err := builder.Build()
	require.NoError(r.t, err)
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	var batch service.MessageBatch
	for _, record := range records {
		batch = append(batch, service.NewMessage([]byte(record)))
	}
	var batches []service.MessageBatch
	require.NoError(r.t, resources.AccessProcessor(ctx, "decode", func(p *service.ResourceProcessor) {
		batches, err = p.ProcessBatch(ctx, batch)
	}))
	require.NoError(r.t, err)
	require.NoError(r.t, stop(ctx))
	require.Len(r.t, batches, 1)
	require.Len(r.t, batches[0], len(records))
	return batches[0]
}

func content(t *testing.T, message *service.Message) string {
	t.Helper()
	bytes, err := message.AsBytes()
	require.NoError(t, err)
	return string(bytes)
}

// json decodes one record that must be sound.
func (r *fakeRegistry) json(fields, record string) string {
	r.t.Helper()
	message := r.decode(fields, record)[0]
	require.NoError(r.t, message.GetError())
	return content(r.t, message)
}
