package plugin

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/host"
)

// placeKey finds the latest component at a place, among resources that outlive a reload.
type placeKey host.Place

// closePredecessor closes an earlier component at this place that never had a message.
// Benthos does not close what it built for a reload that then failed, and that
// component would hold the state directory and the status port for ever.
func (c *component) closePredecessor(res *service.Resources) {
	if c.underTest() || strings.HasPrefix(c.place.Path, "input.broker") { // A broker's copies share a place.
		return
	}
	latest, _ := res.GetOrSetGeneric(placeKey(c.place), new(atomic.Pointer[component]))
	earlier := latest.(*atomic.Pointer[component]).Swap(c)
	if earlier == nil || earlier.used.Load() || earlier.config.StateDirectory == "" && earlier.config.StatusAddress == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	earlier.closeIfOpen(ctx, false)
}
