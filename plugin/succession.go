package plugin

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/host"
)

// placeKey finds the latest window at a place, among resources that outlive a reload.
type placeKey host.Place

// succeed closes an earlier window at this place that never had a message.
// Benthos does not close what it built for a reload that then failed, and that
// window would hold the state directory and the status port for ever.
func (w *window) succeed(res *service.Resources) {
	if w.underTest() || strings.HasPrefix(w.place.Path, "input.broker") { // A broker's copies share a place.
		return
	}
	latest, _ := res.GetOrSetGeneric(placeKey(w.place), new(atomic.Pointer[window]))
	earlier := latest.(*atomic.Pointer[window]).Swap(w)
	if earlier == nil || earlier.used.Load() || earlier.config.StateDirectory == "" && earlier.config.StatusAddress == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	earlier.closeIfOpen(ctx, false)
}
