// Command bench runs Tidemark and its peers in turn on the same events, checks that
// they agree, and prints how they compare. Run it from the repository's root:
//
//	go run ./bench
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is one run of the comparisons.
type bench struct {
	// ctx ends at an interrupt, after which no further job starts.
	ctx                                           context.Context
	events, slowEvents, kafkaEvents, memoryEvents int
	keys, rounds                                  int
	latencyFor, leanTimeout                       time.Duration
	duckDB, connect, release                      string

	folder string
	// state is in the user's cache, since a folder in memory would make every sync free.
	state string
}

func main() {
	b := &bench{}
	flag.IntVar(&b.events, "events", 10_000_000, "events for most rows")
	flag.IntVar(&b.slowEvents, "slow-events", 4_000_000, "events for the jobs that take Flink longest: the SQL scripts and sliding windows")
	flag.IntVar(&b.memoryEvents, "memory-events", 300_000, "events for the rows on memory; the state is at its full size after 130,000")
	flag.IntVar(&b.kafkaEvents, "kafka-events", 2_000_000, "events for the rows that read Kafka")
	flag.DurationVar(&b.latencyFor, "latency-for", 4*time.Second, "how long each round of the latency rows lasts")
	flag.IntVar(&b.keys, "keys", 10_000, "users in the events")
	flag.IntVar(&b.rounds, "rounds", 5, "times that each figure is measured")
	flag.DurationVar(&b.leanTimeout, "lean-timeout", 30*time.Second, "a heap with which Flink takes longer than this is too small")
	flag.StringVar(&b.duckDB, "duckdb", "duckdb", "DuckDB's command-line program")
	flag.StringVar(&b.connect, "connect", "", "the connect program to measure (default: built from this checkout, as a release is)")
	flag.StringVar(&b.release, "release", "", "the connect program of the last release (default: built from the repository's history)")
	chosen := flag.String("rows", "speed|release|duckdb|variants|latency|kafka|memory", "a regular expression that chooses among "+strings.Join(names(comparisons), ", "))
	parent := flag.String("dir", os.TempDir(), "where events and results go; the defaults need 8 GB there")
	eventFile := flag.String("write-events", "", "only write the events, to this file")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if min(b.events, b.slowEvents, b.kafkaEvents, b.memoryEvents) < 1000 || b.keys < 2 || b.rounds < 1 {
		log.Fatal("there must be at least 1000 events, 2 keys and 1 round")
	}

	var err error
	if *eventFile != "" {
		err = writeEventFile(*eventFile, b.events, b.keys)
	} else {
		err = b.run(*chosen, *parent)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func names(of []comparison) (names []string) {
	for _, c := range of {
		names = append(names, c.name)
	}
	return names
}

func choose(pattern string) ([]comparison, error) {
	matcher, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-rows: %w", err)
	}
	chosen := slices.DeleteFunc(slices.Clone(comparisons), func(c comparison) bool { return !matcher.MatchString(c.name) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("-rows %s matches none of %s", pattern, strings.Join(names(comparisons), ", "))
	}
	return chosen, nil
}

func (b *bench) run(pattern, parent string) error {
	chosen, err := choose(pattern)
	if err != nil {
		return err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	b.folder, err = os.MkdirTemp(parent, "tidemark-bench")
	if err != nil {
		return err
	}
	b.folder, err = filepath.Abs(b.folder)
	if err != nil {
		return err
	}
	b.state = filepath.Join(cache, filepath.Base(b.folder))
	defer func() { _, _ = os.RemoveAll(b.folder), os.RemoveAll(b.state) }()
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	if b.connect == "" {
		b.connect = b.path("connect")
		if _, err := b.output("go", "build", "-pgo=cmd/release/connect.pgo", "-o", b.connect, "./cmd/connect"); err != nil {
			return err
		}
	}
	rows, err := b.compare(chosen)
	fmt.Printf("\nMedians of %d rounds on %d cores, with %s and %d users.\n\n%s", b.rounds, runtime.NumCPU(), runtime.Version(), b.keys, table(rows))
	return err
}

// compare prints rows as they come. A comparison that fails costs only its own rows.
func (b *bench) compare(chosen []comparison) (all []row, failures error) {
	for _, c := range chosen {
		started := time.Now()
		rows, err := b.measure(c)
		if b.ctx.Err() != nil {
			return all, errors.Join(failures, fmt.Errorf("interrupted during %s", c.name))
		}
		if err != nil {
			log.Printf("%s failed: %v", c.name, err)
			failures = errors.Join(failures, fmt.Errorf("%s failed", c.name))
			continue
		}
		log.Printf("%s took %s", c.name, time.Since(started).Round(time.Second))
		for _, r := range rows {
			fmt.Println(r)
		}
		all = append(all, rows...)
	}
	return all, failures
}

func (b *bench) measure(c comparison) ([]row, error) {
	if err := os.Mkdir(b.results(""), 0o700); err != nil {
		return nil, err
	}
	rows, err := c.measure(b)
	return rows, errors.Join(err, os.RemoveAll(b.results("")))
}

func (b *bench) path(name string) string { return filepath.Join(b.folder, name) }

// results names a file that lasts until the end of the comparison.
func (b *bench) results(name string) string {
	return filepath.Join(b.folder, "results", notInNames.ReplaceAllString(name, "-"))
}

// Flink reads a path as a URI.
var notInNames = regexp.MustCompile(`\W+`)
