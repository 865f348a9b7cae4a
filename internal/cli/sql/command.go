// Package sql runs a SQL script on files. It gives their rows straight to an engine,
// with no driver, since there is nothing to commit or to acknowledge.
package sql

import (
	"bufio"
	"cmp"
	"errors"
	"math"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/memory/headroom"
	"example.com/tidemark/internal/observe/fileorder"
)

// outputBufferBytes makes one write of a few thousand rows.
const outputBufferBytes = 256 << 10

// Command is connect sql.
func Command() *cli.Command {
	return subcommand.New(&cli.Command{
		Name: "sql", ArgsUsage: "SCRIPT", UsageText: "connect sql SCRIPT [--table NAME=FILE] [options]",
		Usage: "Run a SQL script on files, as a stream or as a batch",
		Description: "Runs the script that event_sql takes. A 'filesystem' table reads its 'path', and --table feeds any table.\n" +
			"Rows go to standard output, and the ledger to standard error. It exits with 0, 1 if any row was rejected, and 2 on an error.",
		Flags: append([]cli.Flag{
			&cli.BoolFlag{Name: "batch", DisableDefaultText: true, Usage: "give the batch answer: no row is late, whatever the order of the files"},
			&cli.BoolFlag{Name: "explain", DisableDefaultText: true, Usage: "print the operators, what each keeps and when it emits, and read nothing"},
			&cli.StringFlag{Name: "output-format", Usage: "the `FORMAT` of the rows: json, csv or table (default: table on a terminal, else json)"},
			&cli.StringFlag{Name: "late", Usage: "write the late rows to `FILE`"},
			&cli.StringFlag{Name: "rejected", Usage: "write the rejected rows to `FILE`"},
		}, subcommand.InputFlags()...),
	}, run)
}

func run(call *subcommand.Call) error {
	if extension := filepath.Ext(call.Argument); extension == ".yaml" || extension == ".yml" {
		return errors.New("it takes a SQL script, not a config: give it the file that the config's query_file names, or start the config with `connect run`")
	}
	headroom.Stop() // It reads into the same chunks again and again.
	job, err := replay.LoadScript(call.Argument)
	if err != nil {
		return err
	}
	if call.Bool("explain") {
		call.Warn(job.Query.Warnings...)
		for line := range strings.Lines(job.Query.Explain) {
			subcommand.Line(call.App.Writer, "%s", strings.TrimSuffix(line, "\n"))
		}
		return nil
	}
	r := &runner{call: call, out: bufio.NewWriterSize(call.App.Writer, outputBufferBytes), isTerminal: subcommand.IsTerminal(call.App.Writer)}
	r.rows, err = newRowWriter(r.out, call.String("output-format"), r.isTerminal, job.Query)
	if err != nil {
		return err
	}
	if !r.isTerminal { // There the rows take turns with the progress bar.
		r.rows = &backgroundWriter{to: r.rows, width: len(job.Query.Columns)}
	}
	job.Engine.OmitsRowJSON = true
	inputs, err := call.Inputs(job)
	if err != nil {
		return err
	}
	defer r.late.close()
	defer r.rejected.close()
	if err := errors.Join(r.late.open(call, "late"), r.rejected.open(call, "rejected")); err != nil {
		return err
	}
	if call.Bool("batch") {
		job.Engine.Watermark.ExpectedSources = math.MaxInt // A table's watermark then moves only when the table ends.
	}
	r.engine, err = engine.New(job.Engine, false, r.emit)
	if err != nil {
		return err
	}
	call.Warn(job.Query.Warnings...)
	notes, err := job.Read(inputs, r)
	if err != nil {
		return cmp.Or(r.flush(), err)
	}
	r.engine.Flush()
	if err := errors.Join(r.flush(), r.late.checkNothingIsLost(call, "late"), r.rejected.checkNothingIsLost(call, "rejected")); err != nil {
		return err
	}
	if err := call.WriteOutputs(); err != nil {
		return err
	}
	return r.report(notes)
}

// report ends standard error with the ledger.
func (r *runner) report(notes []string) error {
	ledger, stderr := r.engine.Ledger(), r.call.App.ErrWriter
	r.call.Progress.Clear()
	if more := r.rejections - shownRejections; more > 0 {
		subcommand.Line(stderr, "… and %s. --rejected FILE keeps them all.", subcommand.Count(more, "more rejected row"))
	}
	r.call.Warn(notes...)
	late := ledger.Events[engine.Late]
	switch advice := r.orders.Advice(late, ledger.Received(), fileorder.OfQuery); {
	case ledger.Received() == 0:
		r.call.Warn("The files have no rows.")
	case advice != "":
		r.call.Warn(advice)
	case late+ledger.PartlyLate > 0:
		r.call.Warn(subcommand.Count(late+ledger.PartlyLate, "row") + " came too late for some result, the first at " + r.firstLate.String() +
			". --batch counts every row, --late FILE keeps those that are in no result, and `connect tune` finds a delay.")
	}
	subcommand.Line(stderr, "%s", ledger.String())
	if r.rejections > 0 {
		return subcommand.ErrFindings
	}
	return nil
}
