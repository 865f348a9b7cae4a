package host

import (
	"context"
	"os"
	"os/signal"
	"reflect"
	"sync/atomic"
	"syscall"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Run is one run of the Benthos command line, which loses no signal and can be stopped from within.
//
// Benthos listens for signals only once its streams are running. One that came sooner
// would kill the process, with events acknowledged and not flushed. So Run holds it,
// and sends it again when Benthos listens.
type Run struct {
	parent context.Context
	// stopping is what Benthos waits for, beside the signals. It shuts down under the parent.
	stopping context.Context
	stop     context.CancelFunc

	held     chan os.Signal
	launched atomic.Bool
	heard    atomic.Bool
}

// NewRun makes a run that ends, with no time to shut down, if ctx does.
func NewRun(ctx context.Context) *Run {
	r := &Run{parent: ctx, held: make(chan os.Signal, 1)}
	r.stopping, r.stop = context.WithCancel(ctx)
	return r
}

// CLI is service.RunCLIToCode.
func (r *Run) CLI(options ...service.CLIOptFunc) (exitCode int, err error) {
	defer r.stop()
	defer signal.Stop(r.held)
	return service.RunCLIToCode(runContext{r.parent, r}, func(builder *service.CLIOptBuilder) {
		for _, option := range options {
			option(builder)
		}
		OnCommand(func(Command) { signal.Notify(r.held, os.Interrupt, syscall.SIGTERM) })(builder)
		afterLaunch(builder, func() { r.launched.Store(true) })
	})
}

// Launched says that the first streams have been built, so that any other comes from a reload or the streams API.
func (r *Run) Launched() bool { return r.launched.Load() }

// Stop shuts the streams down as SIGTERM does. During the launch it takes effect after that.
func (r *Run) Stop() { r.stop() }

// afterLaunch adds to the callback of service.CLIOptOnStreamStart, whose argument has an internal type.
func afterLaunch(builder *service.CLIOptBuilder, notify func()) {
	callback := cliSetting(builder, "OnStreamInit")
	earlier := reflect.ValueOf(callback.Interface())
	callback.Set(reflect.MakeFunc(callback.Type(), func(arguments []reflect.Value) []reflect.Value {
		defer notify()
		return earlier.Call(arguments)
	}))
}

// runContext tells when Benthos listens: its first call of Done after the launch
// is in the select that waits for a signal.
type runContext struct {
	context.Context
	run *Run
}

func (c runContext) Done() <-chan struct{} {
	if !c.run.Launched() || c.run.heard.Swap(true) {
		return c.Context.Done()
	}
	c.run.resend()
	return c.run.stopping.Done()
}

func (r *Run) resend() {
	signal.Stop(r.held)
	select {
	case held := <-r.held:
		self, err := os.FindProcess(os.Getpid())
		if err != nil || self.Signal(held) != nil { // Windows cannot send these signals.
			r.stop()
		}
	default:
	}
}
