package host_test

import (
	"context"
	"errors"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/host"
)

func TestAnInterruptedSleepIsRecognised(t *testing.T) {
	parsed, err := service.NewConfigSpec().Field(service.NewProcessorField("p")).ParseYAML("p: {sleep: {duration: 1h}}", nil)
	require.NoError(t, err)
	sleep, err := parsed.FieldProcessor("p")
	require.NoError(t, err)
	require.NoError(t, sleep.Close(t.Context()))

	batch, err := sleep.Process(t.Context(), service.NewMessage(nil))
	require.NoError(t, err)
	require.Len(t, batch, 1)
	require.Error(t, batch[0].GetError(), upgradeBrokeIt)
	assert.True(t, host.IsInterruptedSleep(batch[0].GetError()), "%s: %v", upgradeBrokeIt, batch[0].GetError())
	assert.False(t, host.IsInterruptedSleep(errors.Join(context.Canceled, batch[0].GetError())))
}

func TestBloblangErrorsAreRecognised(t *testing.T) {
	failure := func(mapping, content string) error {
		executor, err := bloblang.Parse(mapping)
		require.NoError(t, err)
		_, err = service.NewMessage([]byte(content)).BloblangQuery(executor)
		require.Error(t, err, mapping)
		return err
	}
	notJSON := failure("root = this.a", "a,b")
	assert.True(t, host.IsContentNotJSON(notJSON), "%s: %v", upgradeBrokeIt, notJSON)
	assert.False(t, host.IsTextForNumber(notJSON))
	for _, mapping := range []string{"root = this.a > 1", "root = 1 + this.a", "root = this.a * this.a", "root = this.a.round()"} {
		err := failure(mapping, `{"a":"5"}`)
		assert.True(t, host.IsTextForNumber(err), "%s: %v", upgradeBrokeIt, err)
		assert.False(t, host.IsContentNotJSON(err))
	}
}
