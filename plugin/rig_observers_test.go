package plugin_test

import (
	"slices"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// logBook keeps the lines of a log.
type logBook struct {
	mu    sync.Mutex
	lines []string
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func (l *logBook) with(text string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool { return !strings.Contains(line, text) })
}

// board is a metrics exporter. It names a series as events/late, without the prefix and the host's labels.
type board struct {
	component
	mu     sync.Mutex
	values map[string]int64
}

func (b *board) read() map[string]int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	values := map[string]int64{}
	for name, value := range b.values {
		if short, ours := strings.CutPrefix(name, "event_window_"); ours {
			values[short] = value
		}
	}
	return values
}

func (b *board) series(name string, labels, values []string) series {
	for i, label := range labels {
		if label != "label" && label != "path" {
			name += "/" + values[i]
		}
	}
	s := series{b, name}
	s.Incr(0)
	return s
}

func (b *board) NewCounterCtor(name string, labels ...string) service.MetricsExporterCounterCtor {
	return func(values ...string) service.MetricsExporterCounter { return b.series(name, labels, values) }
}

func (b *board) NewTimerCtor(name string, labels ...string) service.MetricsExporterTimerCtor {
	return func(values ...string) service.MetricsExporterTimer { return b.series(name, labels, values) }
}

func (b *board) NewGaugeCtor(name string, labels ...string) service.MetricsExporterGaugeCtor {
	return func(values ...string) service.MetricsExporterGauge { return b.series(name, labels, values) }
}

type series struct {
	board *board
	name  string
}

func (s series) Incr(count int64) { s.change(func(was int64) int64 { return was + count }) }
func (s series) Set(value int64)  { s.change(func(int64) int64 { return value }) }

// Timing counts the observations.
func (s series) Timing(int64) { s.Incr(1) }

func (s series) change(to func(int64) int64) {
	s.board.mu.Lock()
	defer s.board.mu.Unlock()
	if s.board.values == nil {
		s.board.values = map[string]int64{}
	}
	s.board.values[s.name] = to(s.board.values[s.name])
}
