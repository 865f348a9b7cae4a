// Package subcommand is what tune and reconcile share on the command line:
// their arguments, exit codes, progress, files and text.
package subcommand

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/extract/eventfile"
	"example.com/tidemark/internal/observe/printable"
)

// ErrDifferent ends a command with 1 and no message. Any other error ends it with 2.
var ErrDifferent = errors.New("different")

// Call is one use of a command.
type Call struct {
	// Context has the flags.
	*cli.Context
	Progress *Progress

	config  string
	outputs []*output
}

// New completes a command that takes CONFIG --events FILE, with its flags on either side of CONFIG.
func New(command *cli.Command, action func(*Call) error) *cli.Command {
	command.ArgsUsage, command.UsageText = "CONFIG", "connect "+command.Name+" CONFIG --events FILE [options]"
	command.SkipFlagParsing, command.HideHelpCommand = true, true
	command.Flags = slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "events", Usage: "the `FILE` of events in arrival order: JSON lines or CSV, gzip too, or - for standard input"},
		&cli.StringFlag{Name: "label", Usage: "the `LABEL` or path of the event_window, if the config has several"},
		&cli.StringSliceFlag{Name: "meta", Usage: "take metadata from a field, as `NAME=FIELD`; a field of the same name needs no flag"},
		&cli.StringFlag{Name: "format", Value: string(eventfile.Auto), Usage: "the `FORMAT` of the events: auto, lines or csv"},
	}, command.Flags, []cli.Flag{
		&cli.BoolFlag{Name: "json", DisableDefaultText: true, Usage: "print the report as JSON"},
	})
	command.Action = func(c *cli.Context) error {
		switch err := run(c, action); {
		case err == nil:
			return nil
		case errors.Is(err, ErrDifferent):
			return cli.Exit("", 1)
		default:
			return cli.Exit(c.App.Name+" "+command.Name+": "+printable.Escape(err.Error()), 2)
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
	}
	// urfave/cli, like package flag, stops at the first argument that is no flag.
	var configs []string
	for rest := c.Args().Slice(); len(rest) > 0; {
		if err := flags.Parse(rest); err != nil {
			return fmt.Errorf("%w: see --help", err)
		}
		rest = flags.Args()
		if len(rest) > 0 {
			configs, rest = append(configs, rest[0]), rest[1:]
		}
	}
	call := &Call{Context: cli.NewContext(c.App, flags, nil), Progress: newProgress(c.App.ErrWriter)}
	switch {
	case call.Bool("help") || call.Bool("h"):
		cli.HelpPrinter(c.App.Writer, cli.CommandHelpTemplate, c.Command)
		return nil
	case len(configs) != 1:
		return fmt.Errorf("give one config, not %d: %s", len(configs), c.Command.UsageText)
	case call.String("events") == "":
		return fmt.Errorf("--events is missing: %s", c.Command.UsageText)
	}
	call.config = configs[0]
	defer call.discardOutputs()
	defer call.Progress.Clear()
	return action(call)
}

// Capture loads the config and reads the events. The caller closes the event log.
func (c *Call) Capture() (*replay.EventLog, error) {
	input := replay.Input{Path: c.String("events"), Format: eventfile.Format(c.String("format")), Metadata: map[string]string{}}
	if !slices.Contains([]eventfile.Format{eventfile.Auto, eventfile.Lines, eventfile.CSV}, input.Format) {
		return nil, fmt.Errorf("--format %q is unknown: use auto, lines or csv", input.Format)
	}
	for _, pair := range c.StringSlice("meta") {
		name, field, _ := strings.Cut(strings.TrimPrefix(pair, "@"), "=")
		if name == "" || field == "" {
			return nil, fmt.Errorf("--meta %q is not NAME=FIELD, such as kafka_partition=partition", pair)
		}
		input.Metadata[name] = field
	}
	window, err := replay.LoadConfig(c.config, c.String("label"))
	if err != nil {
		return nil, err
	}
	var log *replay.EventLog
	err = c.Read("events", func(file io.Reader) (err error) {
		input.Reader = file
		log, err = replay.Capture(window, input)
		return err
	})
	return log, err
}

// Read lends the file that a flag names, or standard input for -, and shows how far it has been read.
func (c *Call) Read(flag string, read func(io.Reader) error) (err error) {
	path := c.String(flag)
	counted := &countingReader{Reader: c.App.Reader, progress: c.Progress, what: flag}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("--%s: %w", flag, err)
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil {
			counted.size = info.Size()
		}
		counted.Reader = file
	}
	if err := read(counted); err != nil {
		return fmt.Errorf("--%s %s: %w", flag, path, err)
	}
	return nil
}
