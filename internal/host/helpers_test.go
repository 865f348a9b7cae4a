package host_test

import (
	"context"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

const upgradeBrokeIt = "Benthos has changed what this workaround leans on"

// outputOf runs a stream to its end, and returns what reached the output.
func outputOf(t *testing.T, env *service.Environment, config string) (messages service.MessageBatch) {
	t.Helper()
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(config+"\nlogger: {level: none}"))
	require.NoError(t, builder.AddBatchConsumerFunc(func(_ context.Context, batch service.MessageBatch) error {
		messages = append(messages, batch...)
		return nil
	}))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	require.NotEmpty(t, messages)
	return messages
}
