package plugin

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
)

func init() {
	register(config.EventWindow, config.Spec)
	register(config.EventSQL, config.QuerySpec)
}

// register makes a component known as a buffer and as a processor.
func register(name config.Component, spec func(config.Mounting) *service.ConfigSpec) {
	buffer := func(parsed *service.ParsedConfig, res *service.Resources) (service.BatchBuffer, error) {
		return newBuffer(name, parsed, res)
	}
	processor := func(parsed *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
		return newProcessor(name, parsed, res)
	}
	service.MustRegisterBatchBuffer(string(name), spec(config.Buffer), survivingReloads(buffer, newRefusedBuffer))
	service.MustRegisterBatchProcessor(string(name), spec(config.Processor), survivingReloads(processor, newRefusedProcessor))
}
