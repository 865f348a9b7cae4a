package host

import (
	"reflect"
	"unsafe"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
)

// Command is a use of the Benthos command line that runs streams: run, streams, or no subcommand.
type Command struct {
	Name string
	// Watcher says that a change to the config files reloads the streams.
	Watcher bool
}

// OnCommand calls notify before a command that runs streams reads its config.
// Benthos keeps one callback of each kind, so its own option would replace that
// of the embedding program. This one adds to it, and must come after it.
func OnCommand(notify func(Command)) service.CLIOptFunc {
	return func(builder *service.CLIOptBuilder) {
		callback := cliSetting(builder, "CustomRunExtractFn").Addr().Interface().(*func(*cli.Context) error)
		earlier := *callback
		*callback = func(c *cli.Context) error {
			if name := c.Command.Name; name == "run" || name == "streams" || name == c.App.Name {
				notify(Command{Name: name, Watcher: watches(c)})
			}
			return earlier(c)
		}
	}
}

// watches looks at each level, as the flag may stand before or after the subcommand.
func watches(c *cli.Context) bool {
	for _, level := range c.Lineage() {
		if level.Command != nil && level.Bool("watcher") {
			return true
		}
	}
	return false
}

// LogToStderr keeps the log of the run command out of the results that a component's own
// output may print. Benthos does that only when the top-level output is stdout.
func LogToStderr() service.CLIOptFunc {
	return func(builder *service.CLIOptBuilder) {
		OnCommand(func(command Command) {
			if command.Name == "run" {
				cliSetting(builder, "Stdout").Set(cliSetting(builder, "Stderr"))
			}
		})(builder)
	}
}

// cliSetting returns a field of the builder's unexported options, ready to be set.
func cliSetting(builder *service.CLIOptBuilder, name string) reflect.Value {
	field := reflect.ValueOf(builder).Elem().FieldByName("opts").Elem().FieldByName(name)
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}
