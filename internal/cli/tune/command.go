// Package tune chooses watermark.max_out_of_orderness from a sample of events.
//
// A survey (survey.go) measures lateness and guesses the answer. Every count in
// the report then comes from a trial (trial.go): the real engine at one delay.
// The search (search.go) runs as few of those as prove the recommendation.
package tune

import (
	"bytes"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/config"
)

// Command is connect tune.
func Command() *cli.Command {
	return subcommand.New(&cli.Command{
		Name: "tune", ArgsUsage: "CONFIG", UsageText: "connect tune CONFIG --events FILE [options], or connect tune SCRIPT [--table NAME=FILE] [options]",
		Usage: "Choose the delay of an event_window, or of each table of a query, from files of events",
		Description: "Replays the events through the config's component, or a SQL script, at several delays, and recommends the smallest that\n" +
			"meets the target. It starts no input or output, and touches no state.",
		Flags: subcommand.ReplayFlags(
			&cli.StringSliceFlag{Name: "delays", Usage: "the `DELAYS` to compare, such as 5s,30s (default: chosen from the data)"},
			&cli.StringFlag{Name: "target-late", Value: "1%", Usage: "the `SHARE` of events that may be late"},
			&cli.StringFlag{Name: "html", Usage: "also write the report, with charts, to `FILE`"},
		),
	}, run)
}

// printedReport is the report of an event_window, or of a query.
type printedReport interface {
	writeText(io.Writer)
	writePage(io.Writer) error
}

func run(call *subcommand.Call) (err error) {
	asked := options{progress: call.Progress.Show, now: time.Now()}
	asked.delays, err = parseDelays(call.StringSlice("delays"))
	if err != nil {
		return err
	}
	asked.target, err = parseShare(call.String("target-late"))
	if err != nil {
		return err
	}
	job, inputs, err := call.Load()
	if err != nil {
		return err
	}
	var r printedReport
	if err := call.Output("html", isOurPage, func(out io.Writer) error { return r.writePage(out) }); err != nil {
		return err
	}
	// Most of the heap is a few large tables with no pointers, which cost the collector little.
	debug.SetGCPercent(50)
	log, err := call.Capture(job, inputs)
	if err != nil {
		return err
	}
	defer log.Close()
	if log.Query != nil {
		r, err = tuneQuery(log, asked)
	} else {
		r, err = tune(log, asked)
	}
	if err != nil {
		return err
	}
	return call.Finish(r, r.writeText)
}

func isOurPage(head []byte) bool {
	return bytes.Contains(head, []byte("<title>Choosing the delay · Tidemark</title>"))
}

func parseDelays(texts []string) (delays []time.Duration, err error) {
	for _, text := range texts {
		delay, err := config.ParseDuration(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("--delays: %.40q %w", text, err)
		}
		if delay < 0 {
			return nil, fmt.Errorf("--delays: %.40q is negative: the shortest delay is 0s", text)
		}
		delays = append(delays, delay)
	}
	return delays, nil
}

var shareText = regexp.MustCompile(`^(\d{1,20}\.?\d{0,20}|\.\d{1,20}) ?(%?)$`)

// parseShare is exact, so that 0.3% of 1,000 events is 3.
func parseShare(text string) (*big.Rat, error) {
	if match := shareText.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		share, _ := new(big.Rat).SetString(match[1])
		if match[2] != "" {
			share.Quo(share, big.NewRat(100, 1))
		}
		if share.Cmp(big.NewRat(1, 1)) < 0 {
			return share, nil
		}
	}
	return nil, fmt.Errorf("--target-late %.40q is not a share below 100%%: write one in a hundred as 1%% or 0.01", text)
}
