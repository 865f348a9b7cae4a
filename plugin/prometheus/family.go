package prometheus

import (
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redpanda-data/benthos/v4/public/service"
)

type kind string

const (
	counter kind = "counter"
	gauge   kind = "gauge"
	timer   kind = "timer"
)

// family holds every series of one name. client_golang's vectors would not do:
// they have no cap and fix the label names, which differ between components.
type family struct {
	log        *service.Logger
	kind       kind
	name, help string
	perUnit    float64 // reported units in one exported unit
	buckets    []float64
	maxSeries  int

	mu       sync.RWMutex
	series   map[string]*series
	overflow *series // nil until the family is full
}

// find runs on every update of a plugin's metric.
func (f *family) find(labels []label, values []string) *series {
	key := make([]byte, 0, 256)
	for _, l := range labels {
		// To Prometheus, an empty label and an absent one are the same series.
		if value := l.valueIn(values); value != "" {
			key = append(append(key, l.name...), '=')
			key = append(append(key, value...), 0xff) // No valid UTF-8 has this byte.
		}
	}
	f.mu.RLock()
	s := f.existing(key)
	f.mu.RUnlock()
	if s != nil {
		return s
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if s := f.existing(key); s != nil {
		return s
	}
	if len(f.series) >= f.maxSeries {
		return f.startOverflow()
	}
	pairs := prometheus.Labels{}
	for _, l := range labels {
		if value := l.valueIn(values); value != "" {
			pairs[l.name] = value
		}
	}
	s = f.newSeries(pairs)
	f.series[string(key)] = s
	return s
}

func (f *family) existing(key []byte) *series {
	if s, ok := f.series[string(key)]; ok {
		return s
	}
	return f.overflow
}

func (f *family) startOverflow() *series {
	f.log.Warnf("The metric %s has %d series and gets no more. Remove the label that has so many values, or raise %s.",
		f.name, f.maxSeries, fieldMaxSeries)
	f.overflow = discarded // Unrelated gauges have no meaningful sum.
	if f.kind != gauge {
		f.overflow = f.newSeries(prometheus.Labels{overflowLabel: "true"})
		f.series[overflowLabel] = f.overflow
	}
	return f.overflow
}

func (f *family) newSeries(labels prometheus.Labels) *series {
	s := &series{perUnit: f.perUnit}
	switch f.kind {
	case counter:
		c := prometheus.NewCounter(prometheus.CounterOpts{Name: f.name, Help: f.help, ConstLabels: labels})
		s.metric, s.record = c, c.Add
	case gauge:
		g := prometheus.NewGauge(prometheus.GaugeOpts{Name: f.name, Help: f.help, ConstLabels: labels})
		s.metric, s.record = g, g.Set
	case timer:
		h := prometheus.NewHistogram(prometheus.HistogramOpts{Name: f.name, Help: f.help, ConstLabels: labels, Buckets: f.buckets})
		s.metric, s.record = h, h.Observe
	}
	return s
}

// Describe says nothing, which is how a collector is allowed varying labels.
func (f *family) Describe(chan<- *prometheus.Desc) {}

func (f *family) Collect(out chan<- prometheus.Metric) {
	f.mu.RLock()
	all := slices.Collect(maps.Values(f.series))
	f.mu.RUnlock()
	for _, s := range all {
		out <- s.metric
	}
}

// series is a Benthos counter, gauge or timer, according to its family.
type series struct {
	metric  prometheus.Metric
	record  func(float64)
	perUnit float64
}

var discarded = &series{record: func(float64) {}, perUnit: 1}

func (s *series) Incr(count int64) { s.IncrFloat64(float64(count)) }

func (s *series) IncrFloat64(count float64) {
	if count > 0 { // client_golang panics if a counter falls.
		s.record(count / s.perUnit)
	}
}

func (s *series) Set(value int64)          { s.SetFloat64(float64(value)) }
func (s *series) SetFloat64(value float64) { s.record(value / s.perUnit) }
func (s *series) Timing(delta int64)       { s.record(float64(delta) / s.perUnit) }
