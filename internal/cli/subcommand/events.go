package subcommand

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/extract/eventfile"
)

// ReplayFlags are the flags of a command that replays events, around its own.
func ReplayFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat([]cli.Flag{
		ListFlag("events", "a `FILE` of events in arrival order, a glob, or - for standard input; repeat it for more files"),
		&cli.StringFlag{Name: "label", Usage: "the `LABEL` or path of the component, if the config has several"},
		&cli.BoolFlag{Name: "preprocess", DisableDefaultText: true, Usage: "run the config's processors that stand before the window"},
		&cli.StringSliceFlag{Name: "meta", Usage: "take metadata from a field, as `NAME=FIELD`; a field of the same name needs no flag"},
	}, own, FileFlags("", "the events"), []cli.Flag{
		&cli.BoolFlag{Name: "json", DisableDefaultText: true, Usage: "print the report as JSON"},
	})
}

// Events finds the files of --events.
func (c *Call) Events() ([]replay.File, error) {
	if !c.IsSet("events") {
		return nil, fmt.Errorf("--events is missing: %s", c.Command.UsageText)
	}
	return c.FilesOf("events")
}

// Input is files, to be read as the flags say, or else as a config's scanner does.
func (c *Call) Input(files []replay.File, scanner eventfile.Options) (input replay.Input, err error) {
	input = replay.Input{Files: files, Metadata: map[string]string{}, Preprocess: c.Bool("preprocess")}
	for _, pair := range c.StringSlice("meta") {
		name, field, _ := strings.Cut(strings.TrimPrefix(pair, "@"), "=")
		if name == "" || field == "" {
			return input, fmt.Errorf("--meta %q is not NAME=FIELD, such as kafka_partition=partition", pair)
		}
		input.Metadata[name] = field
	}
	input.Options, err = c.FileOptions("", scanner)
	return input, err
}

// Capture loads the config and reads the events. The caller closes the event log.
func (c *Call) Capture(files []replay.File) (*replay.EventLog, error) {
	window, err := replay.LoadConfig(c.Argument, c.String("label"))
	if err != nil {
		return nil, err
	}
	input, err := c.Input(files, window.Scanner)
	if err != nil {
		return nil, err
	}
	log, err := replay.Capture(window, input)
	if err == nil {
		c.Warn(log.Warnings)
	}
	return log, err
}

// Warn repeats warnings of the report on standard error, if the report goes where nobody may read it.
func (c *Call) Warn(warnings []string) {
	if IsTerminal(c.App.Writer) {
		return
	}
	c.Progress.Clear()
	for _, warning := range warnings {
		Line(c.App.ErrWriter, "Warning: %s", warning)
	}
}
