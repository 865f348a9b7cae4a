package tune

import (
	"slices"
	"sort"
	"strconv"
	"time"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/observe/printable"
)

// millis is a length of time, which JSON has in milliseconds.
type millis time.Duration

func (m millis) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(m)/float64(time.Millisecond), 'f', -1, 64), nil
}

func (m millis) String() string { return printable.Duration(time.Duration(m)) }

func (m millis) roughly() string { return printable.Roughly(time.Duration(m)) }

// spread holds percentiles by nearest rank, so each is a value that was seen.
type spread struct {
	P50  millis `json:"p50"`
	P95  millis `json:"p95"`
	P99  millis `json:"p99"`
	P999 millis `json:"p999"`
	Max  millis `json:"max"`
}

func spreadOf(sorted []time.Duration) spread {
	if len(sorted) == 0 {
		return spread{}
	}
	at := func(thousandths int) millis { return millis(sorted[(len(sorted)*thousandths+999)/1000-1]) }
	return spread{at(500), at(950), at(990), at(999), at(1000)}
}

type spreads struct {
	overall  spread
	bySource []spread
}

// sample holds at most one length of time for each event, in one array that the sources divide.
type sample struct {
	all      []time.Duration
	bySource [][]time.Duration
}

func newSample(sources []replay.Source) *sample {
	total := 0
	for _, source := range sources {
		total += source.Events
	}
	s := &sample{all: make([]time.Duration, total)}
	rest := s.all
	for _, source := range sources {
		s.bySource, rest = append(s.bySource, rest[:0:source.Events]), rest[source.Events:]
	}
	return s
}

func (s *sample) add(source int, d time.Duration) { s.bySource[source] = append(s.bySource[source], d) }

// take empties the sample. The sorted values are valid until the next add.
func (s *sample) take() (found spreads, sorted []time.Duration) {
	sorted = s.all[:0]
	for i, values := range s.bySource {
		slices.Sort(values)
		found.bySource = append(found.bySource, spreadOf(values))
		sorted, s.bySource[i] = append(sorted, values...), values[:0]
	}
	slices.Sort(sorted)
	found.overall = spreadOf(sorted)
	return found, sorted
}

// bar counts the events whose lateness is over the previous bar's, and up to its own.
type bar struct {
	UpTo   millis `json:"up_to_ms"`
	Events int    `json:"events"`
}

const maxBars = 16

// histogramOf starts with the events in order, and goes on in round steps: coarser ones if the fine would be too many.
func histogramOf(sorted []time.Duration) (bars []bar) {
	const s, m, h, d = time.Second, time.Minute, time.Hour, 24 * time.Hour
	ms := time.Millisecond
	for _, edges := range [][]time.Duration{
		{ms, 2 * ms, 5 * ms, 10 * ms, 20 * ms, 50 * ms, 100 * ms, 200 * ms, 500 * ms, s, 2 * s, 5 * s, 10 * s, 30 * s, m, 2 * m, 5 * m, 10 * m, 30 * m, h, 3 * h, 6 * h, 12 * h, d, 3 * d, 7 * d, 30 * d, 365 * d},
		{10 * ms, 100 * ms, s, 10 * s, m, 10 * m, h, 6 * h, d, 7 * d, 30 * d, 365 * d},
	} {
		bars = nil
		rest := sorted
		for _, edge := range slices.Concat([]time.Duration{0}, edges, sorted[max(len(sorted)-1, 0):]) {
			events := sort.Search(len(rest), func(i int) bool { return rest[i] > edge })
			rest = rest[events:]
			if events > 0 || len(bars) != 1 {
				bars = append(bars, bar{millis(edge), events})
			}
			if len(rest) == 0 {
				break
			}
		}
		if len(bars) <= maxBars {
			break
		}
	}
	return bars
}
