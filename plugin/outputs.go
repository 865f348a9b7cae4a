package plugin

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
)

// How long an output may take to close. One with a write still pending may never do so.
const (
	closeTimeout      = 10 * time.Second
	stuckCloseTimeout = 100 * time.Millisecond
)

// outputs are the child outputs of one component.
type outputs struct {
	routes emit.Routes
	owned  []*service.OwnedOutput
}

// openOutputs routes each kind of message to its own output, or else to fallback.
func openOutputs(parsed *service.ParsedConfig, cfg *config.Config, fallback *emit.Output) (*outputs, error) {
	o := &outputs{routes: emit.Routes{fallback, fallback, fallback}}
	var undeliverable *emit.Output
	for _, child := range []struct {
		field string
		isSet bool
		into  **emit.Output
	}{
		{"output", cfg.HasOutput, &o.routes[emit.Result]},
		{"late.output", cfg.HasLateOutput, &o.routes[emit.Late]},
		{"rejected.output", cfg.HasRejectedOutput, &o.routes[emit.Rejected]},
		{"undeliverable.output", cfg.HasUndeliverableOutput, &undeliverable},
	} {
		if !child.isSet {
			continue
		}
		owned, err := parsed.FieldOutput(strings.Split(child.field, ".")...)
		if err == nil {
			err = owned.Prime() // An output that was never primed cannot be closed.
		}
		if err != nil {
			o.close(false)
			return nil, fmt.Errorf("%s: %w", child.field, err)
		}
		o.owned = append(o.owned, owned)
		*child.into = &emit.Output{Name: child.field, Write: owned.WriteBatch}
	}
	for _, route := range o.routes {
		if route != nil {
			route.Undeliverable = undeliverable
		}
	}
	return o, nil
}

func (o *outputs) close(drained bool) {
	timeout := stuckCloseTimeout
	if drained {
		timeout = closeTimeout
	}
	for _, owned := range o.owned {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		_ = owned.Close(ctx) // A failed close loses nothing in silence: what is unconfirmed is reported as undelivered.
		cancel()
	}
}
