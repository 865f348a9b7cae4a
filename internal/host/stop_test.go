//go:build unix

package host_test

import (
	"context"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/host"
)

// closeRecorder is a processor that takes a moment to close, which only an orderly shutdown waits for.
type closeRecorder struct {
	onMessage func()
	closed    atomic.Bool
}

func (r *closeRecorder) Process(context.Context, *service.Message) (service.MessageBatch, error) {
	r.onMessage()
	return nil, nil
}

func (r *closeRecorder) Close(context.Context) error {
	<-time.After(50 * time.Millisecond)
	r.closed.Store(true)
	return nil
}

func TestARunStopsInOrder(t *testing.T) {
	terminate := func(*host.Run) { assert.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGTERM)) }
	nothing := func(*host.Run) {}
	for name, c := range map[string]struct{ whileBuilding, whileRunning func(*host.Run) }{
		"at a signal during the launch": {terminate, nothing},
		"when asked during the launch":  {(*host.Run).Stop, nothing},
		"when asked later":              {nothing, (*host.Run).Stop},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			run, env, started := host.NewRun(ctx), service.NewEnvironment(), false
			recorder := &closeRecorder{onMessage: func() {
				if run.Launched() {
					c.whileRunning(run)
				}
			}}
			require.NoError(t, env.RegisterProcessor("recorder", service.NewConfigSpec(), func(*service.ParsedConfig, *service.Resources) (service.Processor, error) {
				assert.False(t, run.Launched(), upgradeBrokeIt)
				c.whileBuilding(run)
				return recorder, nil
			}))
			config := writeConfig(t, "logger: {level: none}\ninput: {generate: {interval: 5ms, mapping: root = 1}, processors: [{recorder: {}}]}")
			code, err := run.CLI(service.CLIOptSetArgs("connect", "run", config), service.CLIOptSetEnvironment(env),
				service.CLIOptOnStreamStart(func(*service.RunningStreamSummary) error {
					started = true
					return nil
				}))
			require.NoError(t, err)
			assert.Zero(t, code)
			deadline, _ := ctx.Deadline()
			assert.Greater(t, time.Until(deadline), 5*time.Second, "%s: only the deadline stopped it", upgradeBrokeIt)
			assert.True(t, recorder.closed.Load(), upgradeBrokeIt)
			assert.True(t, started, "the program's own callback must still be called")
		})
	}
}
