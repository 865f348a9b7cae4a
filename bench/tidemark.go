package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

const ourResults = "tidemark.jsonl"

// job is one way to run Tidemark.
type job struct {
	name, config, input string
	events              int
	// settings are given to --set.
	settings []string
}

func (b *bench) usual(name, config string, settings ...string) job {
	return job{name: name, config: config, input: usualEvents, events: b.events, settings: settings}
}

func (b *bench) command(j job, input, results string) *exec.Cmd {
	args := []string{"run"}
	for _, setting := range j.settings {
		args = append(args, "--set", setting)
	}
	command := exec.Command(b.path("connect"), append(args, "bench/configs/"+j.config+".yaml")...)
	command.Env = append(os.Environ(), "EVENTS="+input, "RESULTS="+results)
	return command
}

// runTidemark times the whole process, start-up included.
func (b *bench) runTidemark(j job) error {
	if err := errors.Join(os.RemoveAll(b.path(ourResults)), os.RemoveAll(b.state)); err != nil {
		return err
	}
	var logs bytes.Buffer
	command := b.command(j, b.path(j.input), b.path(ourResults))
	command.Stdout, command.Stderr = &logs, &logs
	started := time.Now()
	if err := command.Start(); err != nil {
		return err
	}
	peakMB := watchMemory(command.Process.Pid)
	err := command.Wait()
	speed, memory := float64(j.events)/time.Since(started).Seconds(), peakMB()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", j.name, err, &logs)
	}
	if bytes.Contains(logs.Bytes(), []byte("Ledger")) && !bytes.Contains(logs.Bytes(), fmt.Appendf(nil, "counted=%d ", j.events)) {
		return fmt.Errorf("%s did not count every event:\n%s", j.name, &logs)
	}
	log.Printf("Tidemark, %s: %.0f events/s, %.0f MB", j.name, speed, memory)
	b.samples.add(j.name+" speed", speed)
	b.samples.add(j.name+" memory", memory)
	return nil
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// watchMemory reads Linux's record of peak resident memory, as the Flink job
// does. A child's rusage would include what this process held when it forked.
func watchMemory(pid int) (stop func() (peakMB float64)) {
	done, result := make(chan struct{}), make(chan float64)
	go func() {
		var kilobytes float64
		for tick := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-tick:
				status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // Gone once it has exited.
				if match := highWaterMark.FindSubmatch(status); match != nil {
					kilobytes, _ = strconv.ParseFloat(string(match[1]), 64)
				}
			case <-done:
				result <- kilobytes / 1024
				return
			}
		}
	}()
	return func() float64 {
		close(done)
		return <-result
	}
}

// measureEngine takes two figures from the engine's Go benchmarks.
func (b *bench) measureEngine() error {
	for range b.rounds {
		report, err := output("go", "test", "-run=^$", "-bench=^Benchmark(AddEvent|OpenWindow)$", "./internal/engine")
		if err != nil {
			return err
		}
		for name, pattern := range map[string]string{
			"overlap 1 cost":    `overlap=1(?:-\d+)?\s+\d+\s+([\d.]+) ns/op`,
			"overlap 1000 cost": `overlap=1000(?:-\d+)?\s+\d+\s+([\d.]+) ns/op`,
			"window bytes":      `([\d.]+) B/window`,
		} {
			match := regexp.MustCompile(pattern).FindSubmatch(report)
			if match == nil {
				return fmt.Errorf("no %s in:\n%s", name, report)
			}
			value, _ := strconv.ParseFloat(string(match[1]), 64)
			log.Printf("Engine, %s: %v", name, value)
			b.samples.add(name, value)
		}
	}
	return nil
}

func output(program string, args ...string) ([]byte, error) {
	return outputOf(exec.Command(program, args...))
}

func outputOf(command *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s%s", command, err, stdout, &stderr)
	}
	return stdout, nil
}
