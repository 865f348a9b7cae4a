// Package reconcile compares a stream's results with the batch answer, and says why they differ.
//
// Results of any origin land in a sink (sink.go), which keeps what an upserting
// table would. A replay notes each event that the stream and the batch treat
// differently (replay.go), and those explain the differences (compare.go).
package reconcile

import (
	"errors"
	"io"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/cli/subcommand"
)

// Command is connect reconcile.
func Command() *cli.Command {
	return subcommand.New(&cli.Command{
		Name:  "reconcile",
		Usage: "Compare the results of an event_window with the batch answer, and explain the differences",
		Description: "Computes the answer in which no event is late, and compares it with a replay of the stream or with --results.\n" +
			"It starts no input or output, and touches no state. It exits with 0 if they are equal, 1 if they differ, and 2 on an error.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "results", Usage: "compare with the results in `FILE`, as production emitted them, in place of a replay"},
			&cli.StringFlag{Name: "corrections", Usage: "write to `FILE` the results that bring an upserting sink to the batch answer"},
			&cli.StringFlag{Name: "batch", Usage: "write the batch answer to `FILE`"},
			&cli.BoolFlag{Name: "all", DisableDefaultText: true, Usage: "print every difference and event, as --json does"},
		},
	}, run)
}

func run(call *subcommand.Call) error {
	if call.String("events") == "-" && call.String("results") == "-" {
		return errors.New("--events and --results cannot both be standard input")
	}
	var c *comparison
	if err := errors.Join(
		call.Output("corrections", func(out io.Writer) error { return c.writeCorrections(out) }),
		call.Output("batch", func(out io.Writer) error { return c.writeBatch(out) }),
	); err != nil {
		return err
	}
	log, err := call.Capture()
	if err != nil {
		return err
	}
	defer log.Close()

	var emitted *sink
	if call.IsSet("results") {
		if err := call.Read("results", func(file io.Reader) (err error) {
			emitted, err = readResults(file, &log.Settings, log.HasKey)
			return err
		}); err != nil {
			return err
		}
	}
	c, err = compare(log, emitted, call.Progress.Show)
	if err != nil {
		return err
	}
	r := c.report()
	if err := call.Finish(r, func(out io.Writer) { r.writeText(out, call.Bool("all")) }); err != nil {
		return err
	}
	if r.Differing > 0 {
		return subcommand.ErrDifferent
	}
	return nil
}
