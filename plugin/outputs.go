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
	o := &outputs{}
	for kind, child := range [...]struct {
		field string
		isSet bool
	}{
		emit.Result:   {"output", cfg.HasOutput},
		emit.Late:     {"late.output", cfg.HasLateOutput},
		emit.Rejected: {"rejected.output", cfg.HasRejectedOutput},
	} {
		if !child.isSet {
			o.routes[kind] = fallback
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
		o.routes[kind] = &emit.Output{Name: child.field, Write: owned.WriteBatch}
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
