package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/host"
)

// commandLine is the RunCLI under way.
type commandLine struct {
	*host.Run
	watcher atomic.Bool
}

// RunCLI runs the Benthos command line, and returns the code to exit with. That
// is not 0 if Unfinished has something to say, which it prints.
//
// It holds a signal that comes during the launch until Benthos listens. It also
// stops the streams, in order, before an event_window runs out of memory.
func RunCLI(ctx context.Context, options ...service.CLIOptFunc) (exitCode int) {
	type outcome struct {
		code int
		err  error
	}
	cli := &commandLine{Run: host.NewRun(ctx)}
	running.cli.Store(cli)
	defer running.cli.Store(nil)
	options = append(slices.Clone(options), host.OnCommand(func(command host.Command) { cli.watcher.Store(command.Watcher) }))
	ended := make(chan outcome, 1)
	go func() {
		code, err := cli.CLI(options...)
		ended <- outcome{code, err}
	}()

	var result outcome
	select {
	case result = <-ended:
	case <-running.gaveUp:
		if cli.watcher.Load() { // It may have been a reload, after which the process goes on.
			result = <-ended
			break
		}
		// Benthos waits for ever for a batch that its output neither confirms nor refuses.
		select {
		case result = <-ended:
		case <-time.After(3 * time.Second):
		}
	}
	if err := errors.Join(result.err, Unfinished()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return max(result.code, 1)
	}
	return result.code
}

// Unfinished says what the event_windows of this process have left undelivered
// and unstored, or that one has rejected every event or run short of memory.
// Ask after the stream has ended. What a closed component left behind is reported only once.
func Unfinished() error {
	running.mu.Lock()
	defer running.mu.Unlock()
	problems := []error{running.stoppedBy}
	running.stoppedBy = nil
	for c, err := range running.components {
		if err == nil { // Still open: Benthos ran out of time to close it.
			err = c.unfinished()
		} else {
			delete(running.components, c)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s at %s: %w", c.name, c.place.Path, err))
		}
	}
	return errors.Join(problems...)
}
