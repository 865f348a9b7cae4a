// Command bench runs Tidemark and Flink in turn on the same events, checks that
// they agree, and prints how they compare. Run it from the repository's root:
//
//	go run ./bench
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// bench is one run of the whole comparison.
type bench struct {
	events, keys, rounds int
	folder               string
	// state is in the user's cache, since a folder in memory would make every sync free.
	state   string
	samples samples
}

func main() {
	b := &bench{samples: samples{}}
	flag.IntVar(&b.events, "events", 10_000_000, "events in the usual input")
	flag.IntVar(&b.keys, "keys", 10_000, "users in the usual input")
	flag.IntVar(&b.rounds, "rounds", 3, "times that each figure is measured")
	parent := flag.String("dir", os.TempDir(), "where events and results go; the defaults need 18 GB there")
	skipFlink := flag.Bool("skip-flink", false, "leave out the rows that need Flink")
	eventFile := flag.String("write-events", "", "only write the usual input, to this file")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if b.events < 1000 || b.keys < 2 || b.rounds < 1 {
		log.Fatal("-events must be at least 1000, -keys at least 2 and -rounds at least 1")
	}
	if *eventFile != "" {
		if err := writeEventFile(*eventFile, b.events, b.keys); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := b.run(*parent, *skipFlink); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Medians of %d rounds: %d events, %d users, %d cores, %s.\n\n", b.rounds, b.events, b.keys, runtime.NumCPU(), runtime.Version())
	b.samples.print(os.Stdout)
}

func (b *bench) run(parent string, skipFlink bool) error {
	folder, err := os.MkdirTemp(parent, "tidemark-bench")
	if err != nil {
		return err
	}
	b.folder = folder
	defer func() { _ = os.RemoveAll(b.folder) }()
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	b.state = filepath.Join(cache, filepath.Base(b.folder))
	defer func() { _ = os.RemoveAll(b.state) }()

	if _, err := output("go", "build", "-o", b.path("connect"), "./cmd/connect"); err != nil {
		return err
	}
	if err := b.makeEvents(b.events, usualEvents); err != nil {
		return err
	}
	steps := []func() error{b.measureVariants, b.measureLatency, b.measureOneEvent, b.measureOpenWindows, b.measureEngine}
	if !skipFlink {
		steps = append(steps, b.compareWithFlink)
	}
	for _, step := range append(steps, b.measureTenfold) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) path(name string) string { return filepath.Join(b.folder, name) }

// inTurn measures each job once in every round, so that a slow spell of the machine hits them alike.
func (b *bench) inTurn(jobs ...job) error {
	for range b.rounds {
		for _, j := range jobs {
			if err := b.runTidemark(j); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) measureVariants() error {
	const window = "buffer.event_window."
	return b.inTurn(
		b.usual("in memory", "tumbling"),
		b.usual("with state", "tumbling", window+"state.directory="+b.state),
		b.usual("with Bloblang", "tumbling", window+"key_mapping=root = this.user.uppercase()"),
	)
}

func (b *bench) measureOneEvent() error {
	count := b.events / 10
	if err := b.makeEvents(count, "few.jsonl"); err != nil {
		return err
	}
	var jobs []job
	for _, config := range []string{"one_event", "no_window", "read_only"} {
		jobs = append(jobs, job{name: strings.ReplaceAll(config, "_", " "), config: config, input: "few.jsonl", events: count})
	}
	return b.inTurn(jobs...)
}

// measureOpenWindows holds one window open for each user until the input ends.
func (b *bench) measureOpenWindows() error {
	var jobs []job
	for name, users := range map[string]int{"10,000 open": 10_000, "a million open": 1_000_000} {
		j := b.usual(name, "tumbling", "buffer.event_window.window.size=1d")
		j.input = fmt.Sprint(users, ".jsonl")
		if err := spreadOverUsers(b.path(usualEvents), b.path(j.input), users); err != nil {
			return err
		}
		defer func() { _ = os.Remove(b.path(j.input)) }()
		jobs = append(jobs, j)
	}
	return b.inTurn(jobs...)
}

func (b *bench) measureTenfold() error {
	tenfold := job{name: "tenfold", config: "tumbling", input: "tenfold.jsonl", events: 10 * b.events}
	if err := b.makeEvents(tenfold.events, tenfold.input); err != nil {
		return err
	}
	defer func() { _ = os.Remove(b.path(tenfold.input)) }()
	return b.inTurn(b.usual("onefold", "tumbling"), tenfold)
}
