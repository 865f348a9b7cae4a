package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"
)

func (b *bench) output(program string, args ...string) ([]byte, error) {
	command := exec.CommandContext(b.ctx, program, args...)
	printed, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, printed)
	}
	return printed, nil
}

// timeProcess times the whole process, start-up included, and returns its standard error.
func timeProcess(command *exec.Cmd, events int) (measurement, string, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	started := time.Now()
	if err := command.Start(); err != nil {
		return measurement{}, "", err
	}
	peakMB := watchMemory(command.Process.Pid)
	err := command.Wait()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return measurement{events, time.Since(started), peakMB()}, stderr.String(), err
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
