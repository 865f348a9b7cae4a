package main

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/tune"
)

func init() { commands = append(commands, service.CLIOptAddCommand(tune.Command())) }
