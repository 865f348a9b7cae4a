// Package subcommand is what sql, tune and reconcile share on the command line:
// their arguments, exit codes, progress, files and text.
package subcommand

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/observe/printable"
)

// ErrFindings ends a command with 1 and no message. Any other error ends it with 2.
var ErrFindings = errors.New("the results differ, or rows were rejected")

// Call is one use of a command.
type Call struct {
	// Context has the flags.
	*cli.Context
	Progress *Progress

	// Argument is the path of the config or the script.
	Argument string

	inputs     []os.FileInfo
	readsStdin bool
	outputs    []*output
}

// New completes a command that takes one file, named in its ArgsUsage, with its flags on either side of that.
func New(command *cli.Command, action func(*Call) error) *cli.Command {
	command.SkipFlagParsing, command.HideHelpCommand = true, true
	command.Flags = append(command.Flags, &cli.BoolFlag{Name: "force", DisableDefaultText: true, Usage: "overwrite a file that this command did not write"})
	command.Action = func(c *cli.Context) error {
		switch err := run(c, action); {
		case err == nil:
			return nil
		case errors.Is(err, ErrFindings):
			return cli.Exit("", 1)
		default:
			lines := strings.Split(err.Error(), "\n") // An error in a script shows its line, and a caret below.
			for i := range lines {
				lines[i] = printable.Escape(lines[i])
			}
			return cli.Exit(c.App.Name+" "+command.Name+": "+strings.Join(lines, "\n"), 2)
		}
	}
	return command
}

func run(c *cli.Context, action func(*Call) error) error {
	flags := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, f := range c.Command.Flags {
		if err := f.Apply(flags); err != nil {
			return err
		}
		if _, isText := f.(*cli.StringFlag); isText {
			parsed := flags.Lookup(f.Names()[0])
			parsed.Value = &once{Value: parsed.Value}
		}
	}
	// urfave/cli, like package flag, stops at the first argument that is no flag.
	var arguments []string
	for rest := c.Args().Slice(); len(rest) > 0; {
		if err := flags.Parse(rest); err != nil {
			return fmt.Errorf("%w: see --help", err)
		}
		rest = flags.Args()
		if len(rest) > 0 {
			arguments, rest = append(arguments, rest[0]), rest[1:]
		}
	}
	call := &Call{Context: cli.NewContext(c.App, flags, nil), Progress: newProgress(c.App.ErrWriter)}
	call.Command = c.Command
	switch {
	case call.Bool("help") || call.Bool("h"):
		cli.HelpPrinter(c.App.Writer, cli.CommandHelpTemplate, c.Command)
		return nil
	case len(arguments) != 1:
		return fmt.Errorf("give one %s, not %d: %s", strings.ToLower(c.Command.ArgsUsage), len(arguments), c.Command.UsageText)
	}
	call.Argument = arguments[0]
	if info, err := os.Stat(call.Argument); err == nil {
		call.inputs = append(call.inputs, info)
	}
	defer call.discardOutputs()
	defer call.Progress.Clear()
	return action(call)
}

// once refuses a second value for a flag, which would silently replace the first.
type once struct {
	flag.Value
	given bool
}

func (o *once) Set(text string) error {
	if o.given {
		return errors.New("it may be given only once")
	}
	o.given = true
	return o.Value.Set(text)
}
