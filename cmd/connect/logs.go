package main

import (
	"os"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// logToStderr keeps the log of a run out of the results that event_window's own
// output may print. Benthos does that only when the top-level output is stdout,
// and has no option for it: it notes os.Stdout just before it applies options.
func logToStderr() service.CLIOptFunc {
	stdout := os.Stdout
	if slices.Contains(os.Args, "run") && !slices.ContainsFunc(os.Args, asksForHelp) {
		os.Stdout = os.Stderr
	}
	return func(*service.CLIOptBuilder) { os.Stdout = stdout }
}

func asksForHelp(arg string) bool { return arg == "help" || arg == "--help" || arg == "-h" }
