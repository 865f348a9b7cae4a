package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"time"
)

// The window and the delay of configs/tumbling.yaml.
const (
	windowSize = time.Minute
	delay      = 5 * time.Second
)

// closing is the event that moves the watermark past a window.
type closing struct {
	// offset is where its line ends in the input.
	offset int64
	sentAt time.Time
}

// measureLatency pipes events in at half the full speed, and times each result from its closing event.
func (b *bench) measureLatency() error {
	closings, size, err := findClosings(b.path(usualEvents))
	if err != nil {
		return err
	}
	bytesPerSecond := b.samples.median("in memory speed") / 2 * float64(size) / float64(b.events)
	for range b.rounds {
		p99, err := b.timeResults(closings, bytesPerSecond)
		if err != nil {
			return err
		}
		log.Printf("Tidemark, at half load: P99 %s", p99)
		b.samples.add("latency", p99.Seconds()*1000)
	}
	return nil
}

// findClosings gives one for each window in turn. Stamps of one format sort as text.
func findClosings(path string) (closings []closing, size int64, err error) {
	next := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(delay)
	threshold := next.Format("2006-01-02T15:04:05")
	err = eachLine(path, func(line []byte) error {
		size += int64(len(line)) + 1
		if _, stamp, _ := bytes.Cut(line, []byte(`"ts":"`)); string(stamp) >= threshold {
			closings, next = append(closings, closing{offset: size}), next.Add(windowSize)
			threshold = next.Format("2006-01-02T15:04:05")
		}
		return nil
	})
	return closings, size, err
}

func (b *bench) timeResults(closings []closing, bytesPerSecond float64) (p99 time.Duration, err error) {
	command := b.command(job{config: "tumbling"}, "/dev/stdin", "/dev/stdout")
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		return 0, err
	}
	time.Sleep(time.Second) // Start-up is no part of a result's wait.
	fed := make(chan error, 1)
	go func() { fed <- errors.Join(feed(stdin, b.path(usualEvents), closings, bytesPerSecond), stdin.Close()) }()
	arrivals, err := readArrivals(stdout)
	if err := errors.Join(err, <-fed, command.Wait()); err != nil {
		return 0, err
	}

	var waits []time.Duration
	for window, times := range arrivals {
		for _, at := range times {
			waits = append(waits, at.Sub(closings[window].sentAt))
		}
	}
	if len(waits) == 0 {
		return 0, fmt.Errorf("%d events close no window: use more", b.events)
	}
	slices.Sort(waits)
	return waits[len(waits)*99/100], nil
}

// feed books a closing event at the time that it was due, so that back pressure counts as waiting.
func feed(to io.Writer, path string, closings []closing, bytesPerSecond float64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	piece := make([]byte, 64<<10)
	for started, sent := time.Now(), int64(0); ; {
		size, err := file.Read(piece)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		sent += int64(size)
		due := started.Add(time.Duration(float64(sent) / bytesPerSecond * float64(time.Second)))
		time.Sleep(time.Until(due))
		for ; len(closings) > 0 && closings[0].offset <= sent; closings = closings[1:] {
			closings[0].sentAt = due
		}
		if _, err := to.Write(piece[:size]); err != nil {
			return err
		}
	}
}

// readArrivals lists, for each window in turn, when its on-time results came.
func readArrivals(from io.Reader) (arrivals [][]time.Time, err error) {
	const startOfID = len(`{"window_id":"2026-01-01T00:00:00Z`)
	var window string
	lines := bufio.NewScanner(from)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	for lines.Scan() {
		line := lines.Bytes()
		if !bytes.HasSuffix(line, []byte(`"timing":"on_time","revision":0}`)) {
			continue
		}
		if string(line[:startOfID]) != window {
			window, arrivals = string(line[:startOfID]), append(arrivals, nil)
		}
		arrivals[len(arrivals)-1] = append(arrivals[len(arrivals)-1], time.Now())
	}
	return arrivals, lines.Err()
}
