// Command connect is the Benthos command line with event_window and its connectors.
package main

import (
	"context"
	"log"
	"os"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/cli/reconcile"
	"example.com/tidemark/internal/cli/sql"
	"example.com/tidemark/internal/cli/stateshow"
	"example.com/tidemark/internal/cli/tune"
	"example.com/tidemark/internal/host"
	"example.com/tidemark/internal/memory"
	_ "example.com/tidemark/internal/memory/headroom"
	"example.com/tidemark/plugin"
	_ "example.com/tidemark/plugin/kafka"
	_ "example.com/tidemark/plugin/postgres"
	_ "example.com/tidemark/plugin/prometheus"
	_ "example.com/tidemark/plugin/redpanda"
	_ "example.com/tidemark/plugin/schemaregistry"
)

// A release stamps these when it links.
var (
	version = "dev"
	built   = "unknown"
)

func main() {
	if err := memory.SetGoLimit(); err != nil {
		log.Fatal(err)
	}
	os.Exit(plugin.RunCLI(context.Background(),
		host.LogToStderr(),
		service.CLIOptSetBinaryName("connect"),
		service.CLIOptSetProductName("Tidemark"),
		service.CLIOptSetVersion(version, built),
		service.CLIOptAddCommand(sql.Command()),
		service.CLIOptAddCommand(tune.Command()),
		service.CLIOptAddCommand(reconcile.Command()),
		service.CLIOptAddCommand(stateshow.Command()),
	))
}
