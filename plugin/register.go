package plugin

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
)

func init() {
	register(config.EventWindow)
	register(config.EventSQL)
}

// register makes a component known as a buffer and as a processor.
func register(name config.Component) {
	buffer := func(parsed *service.ParsedConfig, res *service.Resources) (service.BatchBuffer, error) {
		return newBuffer(name, parsed, res)
	}
	processor := func(parsed *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
		return newProcessor(name, parsed, res)
	}
	service.MustRegisterBatchBuffer(string(name), name.Spec(config.Buffer), survivingReloads(buffer, newRefusedBuffer))
	service.MustRegisterBatchProcessor(string(name), name.Spec(config.Processor), survivingReloads(processor, newRefusedProcessor))
}
