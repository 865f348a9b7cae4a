package subcommand

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/extract/eventfile"
	"example.com/tidemark/internal/sql"
)

// InputFlags say where the rows of a query's tables are, and how any file of events is read.
func InputFlags() []cli.Flag {
	return append([]cli.Flag{
		ListFlag("table", "feed a table of a query from a file, a glob or - for standard input, as `NAME=FILE`; repeat it for more"),
		&cli.StringSliceFlag{Name: "meta", Usage: "take metadata from a field, as `NAME=FIELD`; a field of the same name needs no flag"},
	}, FileFlags("", "the events")...)
}

// ReplayFlags are the flags of a command that replays events, with its own.
func ReplayFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat([]cli.Flag{
		ListFlag("events", "a `FILE` of events in arrival order, a glob, or - for standard input; repeat it for more files"),
		&cli.StringFlag{Name: "label", Usage: "the `LABEL` or path of the component, if the config has several"},
		&cli.BoolFlag{Name: "preprocess", DisableDefaultText: true, Usage: "run the config's processors that stand before the component"},
		&cli.BoolFlag{Name: "json", DisableDefaultText: true, Usage: "print the report as JSON"},
	}, InputFlags(), own)
}

// Load reads the config or the script, and finds its files.
func (c *Call) Load() (*replay.Job, []replay.Input, error) {
	job, err := replay.Load(c.Argument, c.String("label"))
	if err != nil {
		return nil, nil, err
	}
	inputs, err := c.Inputs(job)
	return job, inputs, err
}

// Inputs are the files of --events, or else those of each table of a query.
func (c *Call) Inputs(job *replay.Job) ([]replay.Input, error) {
	input := replay.Input{Metadata: map[string]string{}, Preprocess: c.Bool("preprocess")}
	for _, pair := range c.StringSlice("meta") {
		name, field, _ := strings.Cut(strings.TrimPrefix(pair, "@"), "=")
		if name == "" || field == "" {
			return nil, fmt.Errorf("--meta %q is not NAME=FIELD, such as kafka_partition=partition", pair)
		}
		input.Metadata[name] = field
	}
	var err error
	input.Options, err = c.FileOptions("", job.Scanner)
	switch hasEvents := c.IsSet("events"); {
	case err != nil:
		return nil, err
	case job.Query == nil && c.IsSet("table"):
		return nil, errors.New("--table is for a query, and an event_window has no tables: use --events FILE")
	case hasEvents && c.IsSet("table"):
		return nil, errors.New("give --events, with the rows of all tables, or --table for each, but not both")
	case job.Query != nil && !hasEvents:
		return c.tableInputs(job.Query, input)
	case !hasEvents:
		return nil, fmt.Errorf("--events is missing: %s", c.Command.UsageText)
	}
	input.Files, err = c.FilesOf("events")
	return []replay.Input{input}, err
}

func (c *Call) tableInputs(query *sql.Query, shared replay.Input) (inputs []replay.Input, err error) {
	var names []string
	for _, table := range query.Tables {
		names = append(names, table.Name)
	}
	given := map[string][]string{}
	for _, pair := range c.List("table") {
		name, path, _ := strings.Cut(pair, "=")
		if path == "" {
			return nil, fmt.Errorf("--table %q is not NAME=FILE, such as %s=export.csv", pair, names[0])
		}
		if !slices.Contains(names, name) && !slices.Contains(query.Declared, name) {
			return nil, fmt.Errorf("--table %s: the query reads no such table, only %s", name, strings.Join(names, ", "))
		}
		given[name] = append(given[name], path)
	}
	for _, table := range query.Tables {
		input, paths := shared, given[table.Name]
		input.Table = table.Name
		if paths == nil {
			if table.Options["connector"] != "filesystem" || table.Options["path"] == "" {
				return nil, fmt.Errorf("table %s has no file: add --table %[1]s=FILE, or give it 'connector' = 'filesystem' and a 'path'", table.Name)
			}
			paths = []string{strings.TrimPrefix(strings.TrimPrefix(table.Options["path"], "file://"), "file:")}
			if input.Options.Delimiter == "" {
				input.Options.Delimiter = table.Options["csv.field-delimiter"]
			}
		}
		if table.Options["format"] == string(eventfile.CSV) {
			input.ColumnsIfNoHeader = table.Physical
		}
		input.Files, err = c.Files(paths...)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", table.Name, err)
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

// Capture reads the events, for any number of replays. The caller closes the event log.
func (c *Call) Capture(job *replay.Job, inputs []replay.Input) (*replay.EventLog, error) {
	log, err := replay.Capture(job, inputs...)
	// The report has the warnings too, but one that goes to a file or a program may never be read.
	if err == nil && !IsTerminal(c.App.Writer) {
		c.Warn(log.Warnings...)
	}
	return log, err
}

// Warn writes to standard error.
func (c *Call) Warn(warnings ...string) {
	for _, warning := range warnings {
		c.Progress.Clear()
		Line(c.App.ErrWriter, "Warning: %s", warning)
	}
}
