package printable_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/observe/printable"
)

func TestDurationsCanBePastedIntoAConfig(t *testing.T) {
	for _, text := range []string{"0s", "990us", "4.1ms", "10s", "2m", "2m10s", "1h", "1h10m", "1h0m10s", "17d", "1d3h46m40s"} {
		d, err := config.ParseDuration(text)
		require.NoError(t, err)
		assert.Equal(t, text, printable.Duration(d))
	}
	assert.Equal(t, "-1.23s", printable.Roughly(-1234*time.Millisecond))
}

func TestLongSpansAreInDays(t *testing.T) {
	const span = 11292*time.Hour + 33*time.Minute + time.Second
	assert.Equal(t, "470d12h33m1s", printable.Duration(span))
	assert.Equal(t, "470d13h", printable.Roughly(span))
	assert.Equal(t, "471 d", printable.Brief(span))
}
