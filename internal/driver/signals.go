package driver

import (
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/timestamp"
)

const metaSignal = "event_window_signal"

// IsSignal reports a message that is an order to the window, and no event.
func IsSignal(message *service.Message) bool {
	_, found := message.MetaGetMut(metaSignal)
	return found
}

func (d *Driver) applySignal(message *service.Message) {
	var err error
	switch signal, _ := message.MetaGet(metaSignal); signal {
	case "tick":
		d.runTimers(d.clock.read(time.Now(), false))
	case "flush":
		d.engine.Flush()
	case "watermark":
		err = d.raiseWatermark(message)
	default:
		err = fmt.Errorf("metadata %s: %.40q is no signal: use tick, flush or watermark", metaSignal, signal)
	}
	if err != nil && !d.applying.Relayed {
		d.applyEvent(message, &engine.Event{Err: err})
	}
}

// raiseWatermark guards a cutoff like a stamp, since a mistyped year would make every later event late.
func (d *Driver) raiseWatermark(message *service.Message) error {
	value, _ := message.MetaGetMut(emit.MetaWatermark)
	text, found := message.MetaGet(emit.MetaWatermark)
	if t, ok := value.(time.Time); ok {
		text = t.Format(time.RFC3339Nano)
	}
	if !found {
		return fmt.Errorf("metadata %s: a watermark signal needs it, and it is missing", emit.MetaWatermark)
	}
	cutoff, err := timestamp.Auto(d.config.Read.TimestampZone).Parse([]byte(text))
	if err != nil {
		return fmt.Errorf("metadata %s: %.60q: %w", emit.MetaWatermark, text, err)
	}
	if guard := &d.config.Engine.Watermark; guard.TooFarAhead(cutoff, time.Now().UnixNano()) {
		return fmt.Errorf("metadata %s: %s is ahead of the clock by more than watermark.max_future_skew (%s): correct it, or raise that setting",
			emit.MetaWatermark, engine.FormatTime(cutoff), guard.MaxFutureSkew)
	}
	d.engine.RaiseWatermark(cutoff)
	return nil
}
