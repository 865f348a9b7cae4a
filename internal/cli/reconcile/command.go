// Package reconcile compares a stream's results with the batch answer, and says why they differ.
//
// Results of any origin land in a sink (sink.go), which keeps what an upserting
// table would. A replay notes each event that the stream and the batch treat
// differently (replay.go), and those explain the differences (compare.go).
//
// The user's own report is a third side (against.go). Where it is not the batch
// answer, replays that make a usual mistake try to reproduce it (causes.go).
//
// A query's rows have no id, so its answers are compared as sets (query.go).
package reconcile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/extract/eventfile"
)

// Command is connect reconcile.
func Command() *cli.Command {
	return subcommand.New(&cli.Command{
		Name: "reconcile", ArgsUsage: "CONFIG", UsageText: "connect reconcile CONFIG --events FILE [options], or connect reconcile SCRIPT [--table NAME=FILE] [options]",
		Usage: "Compare a stream's results with the batch answer or your own report, and explain the differences",
		Description: "Computes the answer in which no event is late, and compares it with a replay of the stream or with --results.\n" +
			"With --against it compares the stream with your own report, and says which side the events support.\n" +
			"It starts no input or output, and touches no state. It exits with 0 if they are equal, 1 if they differ, and 2 on an error.",
		Flags: subcommand.ReplayFlags(append([]cli.Flag{
			subcommand.ListFlag("results", "compare with the results in `FILE`, as production emitted them, in place of a replay; repeat it for more files"),
			&cli.StringFlag{Name: "corrections", Usage: "write to `FILE` the results that bring an upserting sink to the batch answer"},
			&cli.StringFlag{Name: "batch", Usage: "write the batch answer to `FILE`"},
			&cli.BoolFlag{Name: "all", DisableDefaultText: true, Usage: "print every difference and event, as --json does"},
			&cli.StringFlag{Name: "against", Usage: "compare the stream with your own `REPORT`: CSV or JSON, with a row for each window and key"},
			&cli.StringSliceFlag{Name: "column", Usage: "match a column of the report, as `OURS=THEIRS`; a key that is a list takes key=FIRST,SECOND"},
			&cli.StringFlag{Name: "tolerance", Usage: "the `AMOUNT` by which the report's numbers may be off, such as 0.005 or 0.01%; counts stay exact"},
			&cli.StringFlag{Name: "against-time-format", Value: "auto", Usage: "the `FORMAT` of the report's window bounds, as timestamp_format"},
		}, subcommand.FileFlags("against-", "the report")...)...),
	}, run)
}

// isOurs tells a batch answer or corrections from anything else, such as a report or what production emitted.
func isOurs(head []byte) bool {
	first, _, _ := bytes.Cut(head, []byte{'\n'})
	return bytes.Contains(first, []byte(`"window_id":`)) && (bytes.Contains(first, []byte(`"timing":"final"`)) || bytes.Contains(first, []byte(`"timing":"correction"`)))
}

func run(call *subcommand.Call) error {
	job, inputs, err := call.Load()
	if err != nil {
		return err
	}
	results, err := call.FilesOf("results")
	if err != nil {
		return err
	}
	if job.Query != nil {
		return runQuery(call, job, inputs, results)
	}
	theirs, err := againstFlags(call)
	if err != nil {
		return err
	}
	var c *comparison
	if err := errors.Join(
		call.Output("corrections", isOurs, func(out io.Writer) error { return c.writeCorrections(out) }),
		call.Output("batch", isOurs, func(out io.Writer) error { return c.writeBatch(out) }),
	); err != nil {
		return err
	}
	log, err := call.Capture(job, inputs)
	if err != nil {
		return err
	}
	defer log.Close()

	var emitted *sink
	if len(results) > 0 {
		emitted, err = readResults(results, &log.Settings, log.HasKey)
		if err != nil {
			return fmt.Errorf("--results %w", err)
		}
	}
	c, err = compare(log, emitted, call.Progress.Show)
	if err != nil {
		return err
	}
	r, err := c.reportFor(call, theirs)
	if err != nil {
		return err
	}
	return finish(call, r)
}

func runQuery(call *subcommand.Call, job *replay.Job, inputs []replay.Input, results []replay.File) error {
	if call.IsSet("corrections") {
		return errors.New("--corrections needs an event_window, since a query's rows never change: --batch FILE writes all the right ones")
	}
	if call.IsSet("against") || call.IsSet("column") || call.IsSet("tolerance") {
		return errors.New("--against needs an event_window, whose rows have a window and a key: give rows with the query's own columns as --results")
	}
	var c *queryComparison
	quoted, _ := json.Marshal(job.Query.Columns[0].Name) // A string cannot fail.
	hasOurRows := func(head []byte) bool { return bytes.HasPrefix(head, []byte("{"+string(quoted)+":")) }
	if err := call.Output("batch", hasOurRows, func(out io.Writer) error { return c.writeBatch(out) }); err != nil {
		return err
	}
	log, err := call.Capture(job, inputs)
	if err != nil {
		return err
	}
	defer log.Close()
	c, err = compareQuery(log, call.IsSet("batch"), call.Progress.Show)
	if err != nil {
		return err
	}
	if len(results) > 0 {
		if err := c.readResults(results); err != nil {
			return fmt.Errorf("--results %w", err)
		}
	}
	r, err := c.report(len(results) > 0, call.Progress.Show)
	if err != nil {
		return err
	}
	return finish(call, r)
}

func finish(call *subcommand.Call, r *report) error {
	if err := call.Finish(r, func(out io.Writer) { r.writeText(out, call.Bool("all")) }); err != nil {
		return err
	}
	if r.Differing > 0 {
		return subcommand.ErrFindings
	}
	return nil
}

func (c *comparison) reportFor(call *subcommand.Call, theirs *againstOptions) (r *report, err error) {
	if theirs == nil {
		return c.report(), nil
	}
	theirs.renames, err = parseRenames(call.StringSlice("column"), c.settings.Names)
	if err != nil {
		return nil, err
	}
	r, err = c.against(theirs, call.Progress.Show)
	if err != nil {
		return nil, fmt.Errorf("--against %s: %w", theirs.file.Name(), err)
	}
	return r, nil
}

// againstFlags is nil without --against.
func againstFlags(call *subcommand.Call) (*againstOptions, error) {
	if !call.IsSet("against") {
		if call.IsSet("column") || call.IsSet("tolerance") {
			return nil, errors.New("--column and --tolerance describe a report: name it with --against")
		}
		return nil, nil
	}
	files, err := call.Files(call.String("against"))
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	if len(files) > 1 {
		return nil, fmt.Errorf("--against names %d files: give one report", len(files))
	}
	options := &againstOptions{file: files[0], timeFormat: call.String("against-time-format")}
	if call.IsSet("tolerance") {
		options.tolerance, err = parseTolerance(call.String("tolerance"))
		if err != nil {
			return nil, err
		}
	}
	options.settings, err = call.FileOptions("against-", eventfile.Options{})
	return options, err
}
