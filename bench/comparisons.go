package main

import (
	"errors"
	"fmt"
	"os"
)

// comparison gives rows whose jobs take turns with each other.
type comparison struct {
	name    string
	measure func(*bench) ([]row, error)
}

// comparisons are in the order of the table.
var comparisons = []comparison{
	{"speed/tumbling", windowSpeed("tumbling", "Tumbling windows of 60 s", "3.3", "6")},
	{"speed/session", windowSpeed("session", "Sessions with a gap of 30 s", "6", "10")},
	{"speed/sliding", windowSpeed("sliding", "Sliding windows of 300 s by 10 s", "10", "20")},
	{"speed/window", scriptSpeed("window", "10", "20")},
	{"speed/top", scriptSpeed("top", "10", "20")},
	{"speed/over", scriptSpeed("over", "5", "12")},
	{"speed/join", scriptSpeed("join", "5", "12")},
	{"release/tumbling", againstRelease("tumbling")},
	{"release/session", againstRelease("session")},
	{"release/sliding", againstRelease("sliding")},
	{"duckdb", (*bench).againstDuckDB},
	{"variants", (*bench).variants},
	{"variants/same-groups", (*bench).sameGroups},
	{"variants/in-order", otherInput("Events in time order ÷ plain", restampInOrder)},
	{"variants/mixed-fields", otherInput("With a boolean, a nullable and a nested field more ÷ plain", addMixedFields)},
	{"latency", (*bench).latency},
	{"kafka", (*bench).fromKafka},
	{"memory/window", scriptMemory("window")},
	{"memory/top", scriptMemory("top")},
	{"memory/over", scriptMemory("over")},
	{"memory/join", scriptMemory("join")},
	{"scale/footprint", windowMemory("tumbling")},
	{"scale/open-windows", (*bench).openWindows},
	{"scale/engine", (*bench).engine},
	{"scale/one-event", (*bench).oneEvent},
	{"scale/tenfold", (*bench).tenfold},
}

// eventsFor gives fewer to sliding windows, which have a result for each.
func (b *bench) eventsFor(config string) int {
	if config == "sliding" {
		return b.slowEvents
	}
	return b.events
}

func againstRelease(config string) func(*bench) ([]row, error) {
	return func(b *bench) ([]row, error) {
		in, err := b.input(b.eventsFor(config))
		if err := errors.Join(err, b.buildRelease()); err != nil {
			return nil, err
		}
		ours, release := b.pipeline(config, config, in), b.pipelineOf(b.release, config+" of the release", config, in)
		if err := inTurn(b.rounds, ours, release); err != nil {
			return nil, err
		}
		return []row{ratio("This build ÷ the last release, "+config, ours.speed(), release.speed(), in.events, "0.95", "")},
			sameResults(ours.results, release.results)
	}
}

func windowSpeed(config, title, atLeast, aim string) func(*bench) ([]row, error) {
	return func(b *bench) ([]row, error) {
		in, err := b.input(b.eventsFor(config))
		if err != nil {
			return nil, err
		}
		ours := b.pipeline(config, config, in)
		flink, err := b.raceFlink(ours, in, tunedJobs(config))
		if err != nil {
			return nil, err
		}
		return []row{ratio(title+" ÷ tuned Flink", ours.speed(), flink.speed(), in.events, atLeast, aim)}, nil
	}
}

func scriptSpeed(name, atLeast, aim string) func(*bench) ([]row, error) {
	return func(b *bench) ([]row, error) {
		in, err := b.input(b.slowEvents)
		if err != nil {
			return nil, err
		}
		ours := b.script(name, in)
		flink, err := b.raceFlink(ours, in, scriptJobs(name))
		if err != nil {
			return nil, err
		}
		return []row{ratio("`connect sql` ÷ Flink SQL, `"+name+"`", ours.speed(), flink.speed(), in.events, atLeast, aim)}, nil
	}
}

func scriptMemory(name string) func(*bench) ([]row, error) {
	return func(b *bench) ([]row, error) {
		in, err := b.input(b.memoryEvents)
		if err != nil {
			return nil, err
		}
		return b.compareMemory("`"+name+"`", b.script(name, in), scriptJobs(name)[0], in, "4", "8")
	}
}

func windowMemory(config string) func(*bench) ([]row, error) {
	return func(b *bench) ([]row, error) {
		in, err := b.input(b.memoryEvents)
		if err != nil {
			return nil, err
		}
		return b.compareMemory(config+" windows", b.pipeline(config, config, in), flinkJob{"bench", config, 1}, in, "3", "5")
	}
}

func (b *bench) compareMemory(title string, ours *contender, job flinkJob, in input, atLeast, aim string) ([]row, error) {
	if err := inTurn(b.rounds, ours); err != nil {
		return nil, err
	}
	flink, heapMB, err := b.smallestFlink(job, in)
	if err != nil {
		return nil, err
	}
	title = fmt.Sprintf("Peak memory of Flink with a heap of %d MB ÷ ours, %s", heapMB, title)
	return []row{ratio(title, flink.memory(), ours.memory(), in.events, atLeast, aim)}, sameResults(ours.results, flink.results)
}

func (b *bench) againstDuckDB() ([]row, error) {
	in, err := b.input(b.events)
	if err != nil {
		return nil, err
	}
	ours, duck := b.script("window", in, "--batch"), b.duckDBWindow(in)
	if err := inTurn(b.rounds, ours, duck); err != nil {
		return nil, err
	}
	return []row{ratio("`connect sql --batch` ÷ DuckDB on two threads, `window`", ours.speed(), duck.speed(), in.events, "1", "2")},
		sameResults(ours.results, duck.results)
}

// variants changes the tumbling job in one way at a time.
func (b *bench) variants() ([]row, error) {
	in, err := b.input(b.events)
	if err != nil {
		return nil, err
	}
	tumbling := func(name string, settings ...string) *contender { return b.pipeline(name, "tumbling", in, settings...) }
	plain, query := tumbling("plain"), b.pipeline("as a query", "tumbling_sql", in)
	variants := []struct {
		title, atLeast, aim string
		job                 *contender
	}{
		{"Tumbling with a `filter` ÷ plain", "", "", tumbling("filter", window+"filter=this.amount > 10")},
		{
			"With a `check`, a two-field key and `.uppercase()` ÷ plain", "0.6", "0.85",
			b.pipeline("two fields", "tumbling_expressions", in),
		},
		{"With one mapping that is not compiled ÷ plain", "0.25", "0.4", tumbling("Bloblang", window+"key_mapping=root = this.user.reverse()")},
		{"With `state.directory` ÷ without", "0.5", "0.8", tumbling("state", window+"state.directory="+b.state)},
		{"The same job in `event_sql` ÷ `event_window`", "0.85", "1", query},
	}
	jobs := []*contender{plain}
	for _, v := range variants {
		jobs = append(jobs, v.job)
	}
	if err := inTurn(b.rounds, jobs...); err != nil {
		return nil, err
	}
	var rows []row
	for _, v := range variants {
		rows = append(rows, ratio(v.title, v.job.speed(), plain.speed(), in.events, v.atLeast, v.aim))
	}
	return rows, sameResults(query.results, plain.results)
}

// sameGroups shows what expressions cost, apart from the further results that a second field in the key gives.
func (b *bench) sameGroups() ([]row, error) {
	in, joined, err := b.inputAndCopy(b.events, joinRegionsToUsers)
	if err != nil {
		return nil, err
	}
	computed, plain := b.pipeline("two fields", "tumbling_expressions", in), b.pipeline("plain", "tumbling", joined)
	if err := inTurn(b.rounds, computed, plain); err != nil {
		return nil, err
	}
	title := "With a `check`, a two-field key and `.uppercase()` ÷ plain with as many results"
	return []row{ratio(title, computed.speed(), plain.speed(), in.events, "", "")}, nil
}

// otherInput runs the tumbling job on the usual events, and on a changed copy.
func otherInput(title string, copyChanged func(from, to string) error) func(*bench) ([]row, error) {
	return func(b *bench) ([]row, error) {
		in, changed, err := b.inputAndCopy(b.slowEvents, copyChanged)
		if err != nil {
			return nil, err
		}
		other, plain := b.pipeline("changed", "tumbling", changed), b.pipeline("plain", "tumbling", in)
		if err := inTurn(b.rounds, other, plain); err != nil {
			return nil, err
		}
		return []row{ratio(title, other.speed(), plain.speed(), in.events, "", "")}, nil
	}
}

// openWindows holds one window open for each user until the input ends.
func (b *bench) openWindows() ([]row, error) {
	usual, err := b.input(b.events)
	if err != nil {
		return nil, err
	}
	var jobs []*contender
	for _, users := range []int{1_000_000, 10_000} {
		name := fmt.Sprint(users, " users")
		in := input{b.results(name + " in"), usual.events}
		if err := spreadOverUsers(usual.path, in.path, users); err != nil {
			return nil, err
		}
		jobs = append(jobs, b.pipeline(name, "tumbling", in, window+"window.size=1d"))
	}
	if err := inTurn(b.rounds, jobs...); err != nil {
		return nil, err
	}
	return []row{ratio("A million open windows ÷ 10,000", jobs[0].speed(), jobs[1].speed(), usual.events, "0.4", "0.7")}, nil
}

func (b *bench) oneEvent() ([]row, error) {
	in, err := b.input(b.events / 50)
	if err != nil {
		return nil, err
	}
	windowed, bare := b.pipeline("one event", "one_event", in), b.pipeline("no window", "no_window", in)
	if err := inTurn(b.rounds, windowed, bare); err != nil {
		return nil, err
	}
	return []row{ratio("One event to a message ÷ the same pipeline with no window", windowed.speed(), bare.speed(), in.events, "0.85", "0.95")}, nil
}

func (b *bench) tenfold() ([]row, error) {
	few, fewErr := b.input(b.events / 5)
	many, manyErr := b.input(10 * few.events)
	if err := errors.Join(fewErr, manyErr); err != nil {
		return nil, err
	}
	once, tenfold := b.pipeline("once", "tumbling", few), b.pipeline("tenfold", "tumbling", many)
	if err := inTurn(b.rounds, once, tenfold); err != nil {
		return nil, err
	}
	return []row{
		ratio("Speed on ten times the events ÷ the usual", tenfold.speed(), once.speed(), many.events, "0.9", "1"),
		ratio("The usual peak memory ÷ that on ten times the events", once.memory(), tenfold.memory(), many.events, "0.9", "1"),
	}, os.Remove(many.path)
}
