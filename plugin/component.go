package plugin

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/host"
	"example.com/tidemark/internal/observe/metrics"
	"example.com/tidemark/internal/observe/status"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/consumer"
	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/pebblestore"
)

// runner is a driver, or a consumer of partitions with its drivers.
type runner interface {
	status.Subject
	Start(ctx context.Context, routes emit.Routes, stored store.Store) error
	Apply(ctx context.Context, batch service.MessageBatch, acknowledge func()) (unrouted service.MessageBatch, err error)
	Stop(ctx context.Context, flush bool)
	Unfinished() error
	Extractor() *extract.Extractor
}

// component is one event_window or event_sql: what the processor and the buffer have in common.
// It can be opened again after it was closed.
type component struct {
	name   config.Component
	parsed *service.ParsedConfig
	config *config.Config
	label  string
	place  host.Place
	log    *service.Logger
	// pipeline takes what has no output of its own. A processor has none, and returns those messages.
	pipeline *emit.Output

	driver  runner
	monitor *metrics.Monitor

	// lifecycle is held to read while a batch is applied, and to write while the component opens or closes.
	lifecycle sync.RWMutex
	used      atomic.Bool
	// These are set while it is open.
	outputs     *outputs
	stopMonitor func() driver.Report
	stopStatus  func()
	guard       *memoryGuard
}

func newComponent(name config.Component, parsed *service.ParsedConfig, res *service.Resources, mounting config.Mounting, pipeline *emit.Output) (*component, error) {
	cfg, err := name.Parse(parsed, mounting)
	if err != nil {
		return nil, err
	}
	c := &component{name: name, parsed: parsed, config: cfg, label: res.Label(), place: host.Locate(res), log: res.Logger(), pipeline: pipeline}
	if cfg.Query != nil {
		for _, warning := range cfg.Query.Warnings {
			c.log.Warnf("%s", warning)
		}
	}
	extractor := extract.New(cfg, c.log)
	if cfg.PartitionsFrom == "" || c.underTest() {
		c.driver = driver.New(cfg, extractor, c.log)
	} else {
		if err := partitions.Check(res, cfg.PartitionsFrom, cfg.StateTopic, cfg.RepartitionTopic); err != nil {
			return nil, err
		}
		c.driver = consumer.New(cfg, extractor, res)
	}
	c.monitor = metrics.New(c.driver.Report, res.Metrics(), c.log)
	c.closePredecessor(res)
	return c, nil
}

// underTest says whether this is the test command, which builds a processor for each case
// and closes none. Such a component touches no state and opens no port.
func (c *component) underTest() bool { return c.place.Known && c.place.Path == "" }

func (c *component) isOpen() bool { return c.outputs != nil }

func (c *component) open(ctx context.Context) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	c.guard = c.guardMemory(abort)
	err := c.start(ctx)
	if err == nil {
		c.guard.hasStarted.Store(true)
		return nil
	}
	c.guard.end()
	if c.guard.hasStopped.Load() {
		return errors.New("the stored state does not fit in memory, and is left as it was")
	}
	return err
}

func (c *component) start(ctx context.Context) error {
	stored, err := c.openStore(ctx)
	if err != nil {
		return err
	}
	outputs, err := c.startDriver(ctx, stored)
	if err != nil {
		if stored != nil {
			err = errors.Join(err, stored.Close())
		}
		return err
	}
	c.outputs, c.stopMonitor, c.stopStatus = outputs, c.monitor.Start(), func() {}
	if c.underTest() {
		return nil
	}
	running.add(c)
	return c.serveStatus(ctx)
}

func (c *component) startDriver(ctx context.Context, stored store.Store) (*outputs, error) {
	outputs, err := openOutputs(c.parsed, c.config, c.pipeline)
	if err != nil {
		return nil, err
	}
	if err := c.driver.Start(ctx, outputs.routes, stored); err != nil {
		outputs.close(false)
		return nil, fmt.Errorf("state.directory %s: %w", c.config.StateDirectory, err)
	}
	return outputs, nil
}

// serveStatus closes the component, with nothing flushed, if it cannot listen.
func (c *component) serveStatus(ctx context.Context) error {
	if c.config.StatusAddress == "" {
		return nil
	}
	stop, err := status.Serve(c.config, c.label, c.driver)
	if err != nil {
		c.close(ctx, false)
		return fmt.Errorf("status.address: %w", err)
	}
	c.stopStatus = stop
	return nil
}

// openStore returns nil when state is in memory.
func (c *component) openStore(ctx context.Context) (store.Store, error) {
	if c.config.StateDirectory == "" || c.underTest() {
		return nil, nil
	}
	header := format.NewHeader(c.config)
	opened, err := pebblestore.Open(ctx, c.config.StateDirectory, pebblestore.Options{
		CheckKey: []byte(format.HeaderKey),
		Check:    func(_, value []byte) error { return header.Accept(value) },
	})
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// holdIfOpen takes the read lock for a batch, unless the component is closed.
func (c *component) holdIfOpen() bool {
	c.used.Store(true)
	c.lifecycle.RLock()
	if c.isOpen() {
		return true
	}
	c.lifecycle.RUnlock()
	return false
}

func (c *component) openIfClosed(ctx context.Context) error {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	if c.isOpen() {
		return nil
	}
	return c.open(ctx)
}

func (c *component) closeIfOpen(ctx context.Context, flush bool) {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	if c.isOpen() {
		c.close(ctx, flush)
	}
}

// close drains, then releases the outputs, the timers and the store. Benthos
// ignores an error from Close, so failures are logged, and kept for Unfinished.
func (c *component) close(ctx context.Context, flush bool) {
	inline := c.outputs.routes[emit.Result] == nil
	c.guard.end()
	// The input has not ended, so stored windows stay open for a start with more memory.
	keep := c.guard.hasStopped.Load() && c.config.HasState()
	c.driver.Stop(ctx, flush && !inline && !keep)
	c.stopStatus()
	c.driver.Extractor().Finish()
	report := c.stopMonitor()
	delivered := report.Undelivered == emit.Counts{}
	c.outputs.close(delivered)
	c.outputs = nil

	c.log.Infof("Ledger: %s", &report.Ledger)
	// On Kafka a process may well get no event, as a standby does.
	if report.Ledger.Received() == 0 && c.config.PartitionsFrom == "" {
		c.log.Warn("No event was received. If the input is a file, check that its paths match a file that is not empty, and read it with the event_file scanner.")
	}
	if !delivered && c.config.HasState() {
		c.log.Warnf("%s are undelivered. They are stored, and go out at the next start.", report.Undelivered)
	}
	if report.Diverted > 0 {
		c.log.Warnf("%d messages went to undeliverable.output, since their own output would not take them.", report.Diverted)
	}
	err := c.unfinished()
	if err != nil {
		c.log.Errorf("%s did not finish cleanly: %v", c.name, err)
	}
	running.remove(c, err)
}

// unfinished says why the process should not exit with 0 now.
func (c *component) unfinished() error {
	err := c.driver.Unfinished()
	report := c.driver.Report()
	if rejected := report.Ledger.Events[engine.Rejected]; rejected > 0 && rejected == report.Ledger.Received() {
		err = errors.Join(err, fmt.Errorf("every event was rejected, %d in all. The last: %s", rejected, report.Problems[len(report.Problems)-1].Cause()))
	}
	return err
}
