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

// runner is a driver, or a follower of partitions with its drivers.
type runner interface {
	status.Subject
	Start(ctx context.Context, routes emit.Routes, stored store.Store) error
	Apply(ctx context.Context, batch service.MessageBatch, acknowledge func()) (unrouted service.MessageBatch, err error)
	Stop(ctx context.Context, flush bool)
	Unfinished() error
}

// window is one event_window: what the processor and the buffer have in common.
// It can be opened again after it was closed.
type window struct {
	parsed *service.ParsedConfig
	config *config.Config
	label  string
	place  host.Place
	log    *service.Logger
	// pipeline takes what has no output of its own. A processor has none, and returns those messages.
	pipeline *emit.Output

	extractor *extract.Extractor
	driver    runner
	monitor   *metrics.Monitor

	// lifecycle is held to read while a batch is applied, and to write while the window opens or closes.
	lifecycle sync.RWMutex
	used      atomic.Bool
	// These are set while it is open.
	outputs     *outputs
	stopMonitor func() driver.Report
	stopStatus  func()
}

func newWindow(parsed *service.ParsedConfig, res *service.Resources, mounting config.Mounting, pipeline *emit.Output) (*window, error) {
	cfg, err := config.Parse(parsed, mounting)
	if err != nil {
		return nil, err
	}
	w := &window{parsed: parsed, config: cfg, label: res.Label(), place: host.Locate(res), log: res.Logger(), pipeline: pipeline}
	w.extractor = extract.New(cfg, w.log)
	if cfg.PartitionsFrom == "" || w.underTest() {
		w.driver = driver.New(cfg, w.extractor, w.log)
	} else {
		if err := partitions.Check(res, cfg.PartitionsFrom); err != nil {
			return nil, err
		}
		w.driver = consumer.New(cfg, w.extractor, res)
	}
	w.monitor = metrics.New(w.driver.Report, res.Metrics(), w.log)
	w.succeed(res)
	return w, nil
}

// underTest reports the test command, which builds a processor for each case
// and closes none. Such a window touches no state and opens no port.
func (w *window) underTest() bool { return w.place.Known && w.place.Path == "" }

func (w *window) isOpen() bool { return w.outputs != nil }

func (w *window) open(ctx context.Context) error {
	stored, err := w.openStore(ctx)
	if err != nil {
		return err
	}
	outputs, err := openOutputs(w.parsed, w.config, w.pipeline)
	if err == nil {
		if err = w.driver.Start(ctx, outputs.routes, stored); err != nil {
			err = fmt.Errorf("state.directory %s: %w", w.config.StateDirectory, err)
			outputs.close(false)
		}
	}
	if err != nil {
		if stored != nil {
			err = errors.Join(err, stored.Close())
		}
		return err
	}
	w.outputs, w.stopMonitor, w.stopStatus = outputs, w.monitor.Start(), func() {}
	if w.underTest() {
		return nil
	}
	running.add(w)
	return w.serveStatus(ctx)
}

// serveStatus closes the window, with nothing flushed, if it cannot listen.
func (w *window) serveStatus(ctx context.Context) error {
	if w.config.StatusAddress == "" {
		return nil
	}
	stop, err := status.Serve(w.config, w.label, w.driver)
	if err != nil {
		w.close(ctx, false)
		return fmt.Errorf("status.address: %w", err)
	}
	w.stopStatus = stop
	return nil
}

// openStore returns nil when state is in memory.
func (w *window) openStore(ctx context.Context) (store.Store, error) {
	if w.config.StateDirectory == "" || w.underTest() {
		return nil, nil
	}
	header := format.NewHeader(w.config)
	opened, err := pebblestore.Open(ctx, w.config.StateDirectory, pebblestore.Options{
		CheckKey: []byte(format.HeaderKey),
		Check:    func(_, value []byte) error { return header.Accept(value) },
	})
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// holdIfOpen takes the read lock for a batch, unless the window is closed.
func (w *window) holdIfOpen() bool {
	w.used.Store(true)
	w.lifecycle.RLock()
	if w.isOpen() {
		return true
	}
	w.lifecycle.RUnlock()
	return false
}

func (w *window) openIfClosed(ctx context.Context) error {
	w.lifecycle.Lock()
	defer w.lifecycle.Unlock()
	if w.isOpen() {
		return nil
	}
	return w.open(ctx)
}

func (w *window) closeIfOpen(ctx context.Context, flush bool) {
	w.lifecycle.Lock()
	defer w.lifecycle.Unlock()
	if w.isOpen() {
		w.close(ctx, flush)
	}
}

// close drains, then releases the outputs, the timers and the store. Benthos
// ignores an error from Close, so failures are logged, and kept for Unfinished.
func (w *window) close(ctx context.Context, flush bool) {
	inline := w.outputs.routes[emit.Result] == nil
	w.driver.Stop(ctx, flush && !inline)
	w.stopStatus()
	w.extractor.Finish()
	report := w.stopMonitor()
	delivered := report.Undelivered == emit.Counts{}
	w.outputs.close(delivered)
	w.outputs = nil

	w.log.Infof("Ledger: %s", &report.Ledger)
	if !delivered && w.config.HasState() {
		w.log.Warnf("%d results, %d late events and %d rejected events are undelivered. They are stored, and go out at the next start.",
			report.Undelivered[emit.Result], report.Undelivered[emit.Late], report.Undelivered[emit.Rejected])
	}
	err := w.unfinished()
	if err != nil {
		w.log.Errorf("event_window did not finish cleanly: %v", err)
	}
	running.remove(w, err)
}

// unfinished says why the process should not exit with 0 now.
func (w *window) unfinished() error {
	err := w.driver.Unfinished()
	report := w.driver.Report()
	if rejected := report.Ledger.Events[engine.Rejected]; rejected > 0 && rejected == report.Ledger.Received() {
		err = errors.Join(err, fmt.Errorf("every event was rejected, %d in all. The last: %s", rejected, report.Problems[len(report.Problems)-1].Cause()))
	}
	return err
}
