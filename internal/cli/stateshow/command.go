package stateshow

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// Command is `state`, with its subcommand `show`.
func Command() *cli.Command {
	return &cli.Command{
		Name:  "state",
		Usage: "Look at the stored state of an event_window or event_sql",
		Subcommands: []*cli.Command{{
			Name:        "show",
			Usage:       "Print the settings, watermark, sources and open windows or operators in a state.directory",
			Description: "It changes no file, and works beside a running pipeline.",
			ArgsUsage:   "DIRECTORY",
			Flags: []cli.Flag{
				&cli.BoolFlag{Name: "json", Usage: "print everything as JSON", DisableDefaultText: true},
				&cli.BoolFlag{Name: "values", Usage: "add each open window's aggregates so far", DisableDefaultText: true},
				&cli.BoolFlag{Name: "all", Usage: "do not shorten the tables", DisableDefaultText: true},
			},
			HideHelpCommand: true,
			Action:          showState,
		}},
	}
}

func showState(c *cli.Context) error {
	if c.Args().First() == "" {
		return errors.New("state show needs a DIRECTORY: the state.directory of a pipeline")
	}
	// The parser stops at the directory, and leaves the flags after it.
	for _, arg := range c.Args().Tail() {
		switch name := strings.TrimLeft(arg, "-"); {
		case name == arg:
			return fmt.Errorf("state show takes one DIRECTORY, and %q is a second", arg)
		case name == "help" || name == "h":
			return cli.ShowSubcommandHelp(c)
		case name != "json" && name != "values" && name != "all":
			return fmt.Errorf("state show has the flags --json, --values and --all, and not %q", arg)
		default:
			if err := c.Set(name, "true"); err != nil {
				return err
			}
		}
	}
	return showDirectory(c.Context, c.App.Writer, c.Args().First(), showOptions{JSON: c.Bool("json"), Values: c.Bool("values"), All: c.Bool("all")})
}
