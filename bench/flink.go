package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strconv"
)

const (
	flinkResults = "flink.jsonl"
	leanFlink    = "FLINK_PEER_JAVA_OPTS=-Xms64m -Xmx128m -Xmn42m -XX:-AlwaysPreTouch -XX:-UseTransparentHugePages"
)

// flinkRun is what bench/flink/run prints. Its speed leaves out the JVM's start-up.
type flinkRun struct {
	Speed    float64 `json:"events_per_second"`
	MemoryMB float64 `json:"peak_rss_mb"`
}

func (b *bench) compareWithFlink() error {
	defer func() { _ = os.Remove(b.path(flinkResults)) }()
	for _, workload := range []string{"tumbling", "session", "sliding"} {
		ours := b.usual(workload, workload)
		if err := b.runTidemark(ours); err != nil {
			return err
		}
		fastest, err := b.chooseFlinkJob(workload)
		if err != nil {
			return err
		}
		for range b.rounds - 1 {
			if err := b.runTidemark(ours); err != nil {
				return err
			}
			run, err := b.runFlink(fastest)
			if err != nil {
				return err
			}
			b.samples.add("Flink "+workload+" speed", run.Speed)
		}
		for round := 0; round < b.rounds && workload != "sliding"; round++ {
			run, err := b.runFlink(workload, leanFlink)
			if err != nil {
				return err
			}
			b.samples.add("Flink "+workload+" memory", run.MemoryMB)
		}
	}
	return nil
}

// chooseFlinkJob runs DataStream and SQL once each, and keeps the faster. The
// results of DataStream must equal those that Tidemark has just written.
func (b *bench) chooseFlinkJob(workload string) (fastest string, err error) {
	stream, err := b.runFlink(workload)
	if err != nil {
		return "", err
	}
	if err := sameResults(b.path(ourResults), b.path(flinkResults)); err != nil {
		return "", fmt.Errorf("%s: %w", workload, err)
	}
	sql, err := b.runFlink(workload + "-sql")
	if err != nil {
		return "", err
	}
	b.samples.add("Flink "+workload+" speed", max(stream.Speed, sql.Speed))
	if sql.Speed > stream.Speed {
		return workload + "-sql", nil
	}
	return workload, nil
}

func (b *bench) runFlink(workload string, environment ...string) (run flinkRun, err error) {
	command := exec.Command("bench/flink/run", "bench", workload, b.path(usualEvents), b.path(flinkResults), strconv.Itoa(runtime.NumCPU()))
	command.Env = append(os.Environ(), environment...)
	report, err := outputOf(command)
	if err != nil {
		return run, err
	}
	if err := json.Unmarshal(report, &run); err != nil {
		return run, fmt.Errorf("reading Flink's report %q: %w", report, err)
	}
	log.Printf("Flink, %s: %.0f events/s, %.0f MB", workload, run.Speed, run.MemoryMB)
	return run, nil
}
