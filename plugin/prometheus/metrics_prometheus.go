// Package prometheus registers the prometheus metrics exporter, which Benthos
// then uses by default. It is imported apart from the event_window plugin
// because Redpanda Connect has an exporter of the same name.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redpanda-data/benthos/v4/public/service"
)

const (
	fieldBuckets        = "histogram_buckets"
	fieldMaxSeries      = "max_series_per_metric"
	fieldProcessMetrics = "add_process_metrics"
	fieldGoMetrics      = "add_go_metrics"
)

// A processor takes microseconds, a commit milliseconds, and a retried write a minute.
var defaultBuckets = []float64{0.00001, 0.0001, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60}

func init() {
	service.MustRegisterMetricsExporter("prometheus", exporterSpec(),
		func(conf *service.ParsedConfig, log *service.Logger) (service.MetricsExporter, error) {
			return newExporter(conf, log)
		})
}

func exporterSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Summary("Serves metrics for Prometheus to scrape, at `/metrics` on the HTTP server.").
		Description("Names follow Prometheus's conventions: counters end in `_total`, `_ms` and `_ns` become `_seconds` "+
			"with the value converted, and timers are histograms in seconds.").
		Fields(
			service.NewFloatListField(fieldBuckets).
				Description("The upper bounds of every timer's buckets, in seconds, rising. Empty means 16 from 10 µs to a minute.").
				Default([]any{}).
				LintRule(`root = if this.type() == "array" && this != this.sort().unique() { [ "each bucket must be above the one before" ] }`).
				Advanced(),
			service.NewIntField(fieldMaxSeries).
				Description("How many sets of labels one metric may have. Past it, counters and timers add to one series "+
					"labelled `overflow=\"true\"`, and gauges are dropped.").
				Default(2000).
				LintRule(`root = if this < 1 { [ "must be at least 1" ] }`).
				Advanced(),
			service.NewBoolField(fieldProcessMetrics).
				Description("Also serve the `process_` metrics: CPU, memory and open files.").
				Default(false),
			service.NewBoolField(fieldGoMetrics).
				Description("Also serve the Go runtime's `go_` metrics.").
				Default(false),
		)
}

type exporter struct {
	log       *service.Logger
	registry  *prometheus.Registry
	buckets   []float64
	maxSeries int

	mu       sync.Mutex
	families map[string]*family
}

func newExporter(conf *service.ParsedConfig, log *service.Logger) (*exporter, error) {
	buckets, bucketsErr := conf.FieldFloatList(fieldBuckets)
	maxSeries, maxSeriesErr := conf.FieldInt(fieldMaxSeries)
	withProcess, processErr := conf.FieldBool(fieldProcessMetrics)
	withGo, goErr := conf.FieldBool(fieldGoMetrics)
	if err := errors.Join(bucketsErr, maxSeriesErr, processErr, goErr); err != nil {
		return nil, err
	}
	if maxSeries < 1 {
		return nil, fmt.Errorf("%s must be at least 1", fieldMaxSeries)
	}
	for i := 1; i < len(buckets); i++ {
		if buckets[i] <= buckets[i-1] {
			return nil, fmt.Errorf("%s: each bucket must be above the one before", fieldBuckets)
		}
	}
	if len(buckets) == 0 {
		buckets = defaultBuckets
	}

	e := &exporter{
		log: log, registry: prometheus.NewRegistry(), buckets: buckets, maxSeries: maxSeries,
		families: map[string]*family{},
	}
	if withProcess {
		e.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	if withGo {
		e.registry.MustRegister(collectors.NewGoCollector())
	}
	return e, nil
}

func (e *exporter) NewCounterCtor(name string, labelKeys ...string) service.MetricsExporterCounterCtor {
	find := e.finder(counter, name, labelKeys)
	return func(labelValues ...string) service.MetricsExporterCounter { return find(labelValues) }
}

func (e *exporter) NewGaugeCtor(name string, labelKeys ...string) service.MetricsExporterGaugeCtor {
	find := e.finder(gauge, name, labelKeys)
	return func(labelValues ...string) service.MetricsExporterGauge { return find(labelValues) }
}

func (e *exporter) NewTimerCtor(name string, labelKeys ...string) service.MetricsExporterTimerCtor {
	find := e.finder(timer, name, labelKeys)
	return func(labelValues ...string) service.MetricsExporterTimer { return find(labelValues) }
}

// finder gives the function that finds a metric's series by its label values.
// No series exists before that is called, so a gauge never set stays absent.
func (e *exporter) finder(k kind, benthosName string, labelKeys []string) func([]string) *series {
	name, perUnit := metricName(k, benthosName)

	e.mu.Lock()
	defer e.mu.Unlock()
	f, exists := e.families[name]
	if !exists {
		f = &family{
			log: e.log, kind: k, name: name, help: helpFor(k, benthosName), perUnit: perUnit,
			buckets: e.buckets, maxSeries: e.maxSeries, series: map[string]*series{},
		}
		e.families[name] = f
		e.registry.MustRegister(f) // A collector that describes nothing is never refused.
	}
	if f.kind != k || f.perUnit != perUnit {
		e.log.Errorf("The %s %q is not exported: a %s of another type or unit has the name %s. Rename one of them.",
			k, benthosName, f.kind, name)
		return func([]string) *series { return discarded }
	}
	labels := sortedLabels(labelKeys)
	return func(values []string) *series { return f.find(labels, values) }
}

// HandlerFunc is what Benthos looks for to serve /metrics.
func (e *exporter) HandlerFunc() http.HandlerFunc {
	// One clash of names must not cost the scrape every other metric.
	return promhttp.HandlerFor(e.registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError,
		ErrorLog:      scrapeLog{e.log},
	}).ServeHTTP
}

func (e *exporter) Close(context.Context) error { return nil }

type scrapeLog struct{ log *service.Logger }

func (l scrapeLog) Println(v ...any) { l.log.Errorf("%s", fmt.Sprint(v...)) }
