package driver

import (
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
)

// logOf is the Kafka log in which a message's offsets count, or nil. Other
// offsets, such as a device's own numbers, mean the same in a topic that is made anew.
func (d *Driver) logOf(message *service.Message) *lineage.Log {
	if offset := d.config.Read.Offset; offset == nil || !strings.Contains(offset.Text, "kafka_offset") {
		return nil
	}
	origin, _ := partitions.OriginOf(message)
	return origin.Log
}

func (d *Driver) warnOfReusedOffsets() {
	if warning := d.engine.TakeOffsetWarning(); warning != "" {
		d.log.Warn(warning)
	}
}
