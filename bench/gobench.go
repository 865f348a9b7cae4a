package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
)

// find takes a figure from the output of Go benchmarks. The pattern's group is the number.
func find(report []byte, pattern, format string) (figure, error) {
	f := figure{format: format}
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(report, -1) {
		value, err := strconv.ParseFloat(string(match[1]), 64)
		if err != nil {
			return f, err
		}
		f.rounds = append(f.rounds, value)
	}
	if len(f.rounds) == 0 {
		return f, fmt.Errorf("no %s in:\n%s", pattern, report)
	}
	return f, nil
}

func (b *bench) engine() ([]row, error) {
	report, err := b.output("go", "test", "./internal/engine", "-run=^$", "-bench=^Benchmark(AddEvent|OpenWindow)$", "-benchtime=300ms", fmt.Sprint("-count=", b.rounds))
	if err != nil {
		return nil, err
	}
	tumbling, tumblingErr := find(report, `overlap=1(?:-\d+)?\s+\d+\s+([\d.]+) ns/op`, "%.0f ns")
	sliding, slidingErr := find(report, `overlap=1000(?:-\d+)?\s+\d+\s+([\d.]+) ns/op`, "%.0f ns")
	size, sizeErr := find(report, `([\d.]+) B/window`, "%.0f bytes")
	if err := errors.Join(tumblingErr, slidingErr, sizeErr); err != nil {
		return nil, err
	}
	return []row{
		ratio("Time to add an event to one window ÷ to 1,000 sliding windows", tumbling, sliding, 0, "0.8", "1"),
		{measure: "An open window with count, sum, min and max", result: size.String()},
	}, nil
}

// fromKafka runs the benchmark that starts a real broker. Its jobs take turns, and it reports their medians.
func (b *bench) fromKafka() (rows []row, err error) {
	connect, err := filepath.Abs(b.connect)
	if err != nil {
		return nil, err
	}
	report, err := b.output("env", "TIDEMARK_TEST_CONNECT="+connect, "go", "test", "-tags=integration", "./test/kafka", "-run=^$", "-bench=^BenchmarkThroughput$",
		fmt.Sprintf("-benchtime=%dx", b.rounds), fmt.Sprint("-events=", b.kafkaEvents))
	if err != nil {
		return nil, err
	}
	speed := func(kind string) (figure, error) {
		f, err := find(report, `([\d.]+) `+kind+`-events/s`, "%.0fk/s")
		for i := range f.rounds {
			f.rounds[i] /= 1000
		}
		return f, err
	}
	bare, err := speed("no-window")
	if err != nil {
		return nil, err
	}
	for _, job := range []struct{ kind, title, atLeast, aim string }{
		{"memory", "From Kafka ÷ the same input with no window", "0.7", "0.85"},
		{"directory", "The same, with `state.directory` and offset dedupe", "0.55", "0.7"},
		{"kafka", "The same, with `state.kafka`", "0.55", "0.7"},
	} {
		windowed, err := speed(job.kind)
		if err != nil {
			return nil, err
		}
		rows = append(rows, ratio(job.title, windowed, bare, b.kafkaEvents, job.atLeast, job.aim))
	}
	return rows, nil
}
