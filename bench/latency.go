package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"time"
)

const (
	// eventsPerTick makes 100,000 events a second.
	tick          = time.Millisecond
	eventsPerTick = 100

	// The window and the delay of configs/tumbling.yaml.
	windowSize = time.Minute
	delay      = 5 * time.Second
)

// piece is the lines that are sent at one tick.
type piece struct {
	lines []byte
	// closesWindow is set if one of them moves the watermark past the end of a window.
	closesWindow bool
}

// arrival says when the output had reached a size.
type arrival struct {
	size int
	at   time.Time
}

// latency times each result from the event that closed its window. So as to measure Tidemark
// and not itself, it prepares the events before a round and parses the results after it.
func (b *bench) latency() ([]row, error) {
	events := int(b.latencyFor/tick) * eventsPerTick
	var text bytes.Buffer
	if err := generate(&text, events, b.keys); err != nil {
		return nil, err
	}
	pieces := cutIntoPieces(text.Bytes())
	jobs := []struct {
		title    string
		settings []string
		p99s     []float64
	}{
		{title: "P99 from the closing event to its result, at 100,000 events a second"},
		{title: "The same, with `state.directory`", settings: []string{window + "state.directory=" + b.state}},
	}
	// The results are smaller than the events, and a copy has every page in memory already.
	room := bytes.Clone(text.Bytes())
	for range b.rounds {
		for i := range jobs {
			waits, err := b.timeResults(pieces, room, jobs[i].settings)
			if err != nil {
				return nil, err
			}
			slices.Sort(waits)
			p99 := waits[len(waits)*99/100]
			log.Printf("Tidemark, latency %v: %d results, median %s, P99 %s", jobs[i].settings, len(waits), waits[len(waits)/2], p99)
			jobs[i].p99s = append(jobs[i].p99s, p99.Seconds()*1000)
		}
	}
	var rows []row
	for _, job := range jobs {
		spread := fmt.Sprintf("rounds of %.1f to %.1f ms", slices.Min(job.p99s), slices.Max(job.p99s))
		rows = append(rows, row{job.title, figure{job.p99s, "%.1f ms"}.String(), spread, events, "", "under 10 ms"})
	}
	return rows, nil
}

func cutIntoPieces(text []byte) (pieces []piece) {
	const layout = "2006-01-02T15:04:05" // Stamps of one format sort as text.
	closesAt := firstStamp.Add(delay)
	for lines := range slices.Chunk(slices.Collect(bytes.Lines(text)), eventsPerTick) {
		p, threshold := piece{lines: slices.Concat(lines...)}, []byte(closesAt.Format(layout))
		for _, line := range lines {
			_, stamp, _ := bytes.Cut(line, []byte(`"ts":"`))
			p.closesWindow = p.closesWindow || bytes.Compare(stamp, threshold) >= 0
		}
		if p.closesWindow {
			closesAt = closesAt.Add(windowSize)
		}
		pieces = append(pieces, p)
	}
	return pieces
}

func (b *bench) timeResults(pieces []piece, room []byte, settings []string) ([]time.Duration, error) {
	var logs bytes.Buffer
	command := b.runCommand(b.connect, "tumbling", "/dev/stdin", "/dev/stdout", settings...)
	command.Stderr = &logs
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := errors.Join(os.RemoveAll(b.state), inErr, outErr, command.Start()); err != nil {
		return nil, err
	}
	time.Sleep(time.Second) // Start-up is no part of a result's wait.
	var closings []time.Time
	fed := make(chan error, 1)
	go func() {
		var err error
		closings, err = feed(stdin, pieces)
		fed <- errors.Join(err, stdin.Close())
	}()
	results, arrivals, err := receive(stdout, room)
	if err := errors.Join(err, stdout.Close(), <-fed, command.Wait()); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, &logs)
	}
	return waits(results, arrivals, closings)
}

// feed returns when each window's closing event was sent. If Tidemark held the
// feeder up, that is when the event was due, so back pressure counts as waiting.
func feed(to io.Writer, pieces []piece) (closings []time.Time, err error) {
	started := time.Now()
	for i, p := range pieces {
		sent := started.Add(time.Duration(i) * tick)
		if early := time.Until(sent); early > 0 {
			time.Sleep(early)
			sent = time.Now()
		}
		if p.closesWindow {
			closings = append(closings, sent)
		}
		if _, err := to.Write(p.lines); err != nil {
			return nil, err
		}
	}
	return closings, nil
}

// receive reads to the end, and notes the time of each read.
func receive(from io.Reader, room []byte) (results []byte, arrivals []arrival, err error) {
	for size := 0; size < len(room); {
		n, err := from.Read(room[size:])
		size += n
		arrivals = append(arrivals, arrival{size, time.Now()})
		if err == io.EOF {
			return room[:size], arrivals, nil
		} else if err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, errors.New("the results are larger than the events: use fewer -keys or a longer -latency-for")
}

// waits has one for each on-time result. Windows fire in the order of their closings.
func waits(results []byte, arrivals []arrival, closings []time.Time) (waits []time.Duration, err error) {
	const startOfID = len(`{"window_id":"2026-01-01T00:00:00Z`)
	var window []byte
	size, fired := 0, 0
	for line := range bytes.Lines(results) {
		for size += len(line); arrivals[0].size < size; {
			arrivals = arrivals[1:]
		}
		if !bytes.Contains(line, []byte(`"timing":"on_time"`)) {
			continue
		}
		if !bytes.Equal(line[:startOfID], window) {
			window, fired = line[:startOfID], fired+1
		}
		if fired <= len(closings) {
			waits = append(waits, arrivals[0].at.Sub(closings[fired-1]))
		}
	}
	if fired == 0 || fired != len(closings) {
		return nil, fmt.Errorf("%d windows fired, and the events close %d", fired, len(closings))
	}
	return waits, nil
}
