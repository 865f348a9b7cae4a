package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

func TestTheFlushedWindowsOfADroppedSourceWaitForNothing(t *testing.T) {
	config := configOf(tumbling(time.Hour), "count")
	config.PerSource, config.Watermark.ExpectedSources = true, 1
	r, source := newRig(t, config), []byte(`"old/0"`)
	r.Apply(&engine.Event{Source: source, Event: windowing.Event{Values: []windowing.Value{windowing.Present()}}})
	require.NotZero(t, r.Explain().Window)

	r.DropSource(source)
	require.Len(t, r.take(), 1)
	require.Equal(t, "No window is waiting for the watermark.", r.Explain().Text)

	r.commit()
	r.open()
	require.Equal(t, "No window is waiting for the watermark.", r.Explain().Text, "after a restart")
}
