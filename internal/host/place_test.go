package host_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/host"
)

type passThrough struct{}

func (passThrough) Process(_ context.Context, m *service.Message) (service.MessageBatch, error) {
	return service.MessageBatch{m}, nil
}

func (passThrough) Close(context.Context) error { return nil }

// This fails if a new Benthos changes the internals that Locate reads.
func TestLocateFindsEachPlace(t *testing.T) {
	places, env := make(chan host.Place, 10), service.NewEnvironment()
	require.NoError(t, env.RegisterProcessor("probe", service.NewConfigSpec(),
		func(_ *service.ParsedConfig, res *service.Resources) (service.Processor, error) {
			places <- host.Locate(res)
			return passThrough{}, nil
		}))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(`
input: {generate: {count: 1, mapping: root = 1}, processors: [{probe: {}}]}
pipeline: {threads: 1, processors: [{resource: shared}, {try: [{probe: {}}]}]}
processor_resources: [{label: shared, probe: {}}]
output: {drop: {}}
logger: {level: none}`))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	close(places)

	var paths []string
	for place := range places {
		assert.True(t, place.Known)
		assert.Empty(t, place.Stream)
		paths = append(paths, place.Path)
	}
	assert.ElementsMatch(t, []string{"input.processors.0", "pipeline.processors.1.try.0", "processor_resources"}, paths)
}

func TestOutsideAConfigThePathIsEmpty(t *testing.T) {
	assert.Equal(t, host.Place{Known: true}, host.Locate(service.MockResources()))
}

func TestLocateFindsTheStream(t *testing.T) {
	var place host.Place
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterProcessor("probe", service.NewConfigSpec(),
		func(_ *service.ParsedConfig, res *service.Resources) (service.Processor, error) {
			place = host.Locate(res)
			return nil, assert.AnError
		}))
	path := filepath.Join(t.TempDir(), "orders.yaml")
	require.NoError(t, os.WriteFile(path, []byte("input: {generate: {mapping: root = 1}, processors: [{probe: {}}]}"), 0o600))
	_, err := service.RunCLIToCode(t.Context(), service.CLIOptSetEnvironment(env),
		service.CLIOptSetArgs("connect", "streams", "--set", "http.enabled=false", "--log.level", "off", path))
	require.ErrorContains(t, err, assert.AnError.Error())
	assert.Equal(t, host.Place{Stream: "orders", Path: "input.processors.0", Known: true}, place, upgradeBrokeIt)
}
