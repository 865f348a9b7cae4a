package metrics_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/metrics"
)

// Metrics need a host, and are tested in package plugin.

// subject gives reports, and keeps what is logged about them.
type subject struct {
	mu     sync.Mutex
	report driver.Report
	cost   time.Duration
	looks  int
	logged []string
}

func watch(s *subject) (stop func() driver.Report) {
	return metrics.New(s.look, nil, service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(s, nil)))).Start()
}

func (s *subject) look() driver.Report {
	time.Sleep(s.cost)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.looks++
	return s.report
}

func (s *subject) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logged = append(s.logged, string(line))
	return len(line), nil
}

func (s *subject) change(to func(*driver.Report)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	to(&s.report)
}

// logOver lets time pass, and returns what was logged in it.
func (s *subject) logOver(d time.Duration) []string {
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	logged := s.logged
	s.logged = nil
	return logged
}

func TestSilenceWarnsThenReminds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &subject{}
		defer watch(s)()
		silentFor := func(d time.Duration) {
			s.change(func(r *driver.Report) { r.Reason = engine.Reason{Text: "100% silent", Silence: d} })
		}
		silentFor(59 * time.Second)
		assert.Empty(t, s.logOver(time.Hour))
		silentFor(time.Minute)
		assert.Regexp(t, `^[^\n]*WARN.*100% silent"\n$`, strings.Join(s.logOver(9*time.Minute), ""))
		assert.Len(t, s.logOver(2*time.Minute), 1)

		silentFor(0)
		assert.Empty(t, s.logOver(time.Second))
		silentFor(time.Minute)
		assert.Len(t, s.logOver(time.Second), 1, "a new silence does not wait for the reminder")
	})
}

func TestEachMinuteWithProblemsIsSummedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &subject{}
		defer watch(s)()
		book := func(outcome engine.Outcome, count int64) {
			s.change(func(r *driver.Report) { r.Ledger.Events[outcome] += count })
		}
		book(engine.Late, 1)
		assert.Empty(t, s.logOver(61*time.Second), "the first has its own warning")
		book(engine.Late, 1)
		book(engine.Counted, 9)
		assert.Empty(t, s.logOver(50*time.Second))
		logged := s.logOver(10 * time.Second)
		assert.Len(t, logged, 1)
		assert.Contains(t, strings.Join(logged, ""), "1 of 10 events in the last 1m0s were late")
		assert.Empty(t, s.logOver(time.Hour))
	})
}

func TestCostlyReportsAreAskedForLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cheap, costly := &subject{}, &subject{cost: 40 * time.Millisecond}
		stopCheap, stopCostly := watch(cheap), watch(costly)
		time.Sleep(time.Minute)
		cheap.change(func(r *driver.Report) { r.Commits = 7 })
		assert.EqualValues(t, 7, stopCheap().Commits, "stop takes a last look")
		stopCostly()
		assert.InDelta(t, 240, cheap.looks, 3)
		assert.InDelta(t, 30, costly.looks, 3)
	})
}
