package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The search for the smallest heap that runs a job starts at likelyHeapMB, since one that is too small takes long to fail.
const likelyHeapMB = 128

var heapsMB = []int{64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048}

// flinkJob has the arguments of bench/flink/run.
type flinkJob struct {
	command, workload string
	parallelism       int
}

func (j flinkJob) String() string {
	return fmt.Sprintf("Flink, %s at parallelism %d", j.workload, j.parallelism)
}

// tunedJobs are the ways in which Flink can do the work of a config, each tuned by hand.
func tunedJobs(config string) []flinkJob {
	return []flinkJob{{"bench", config, runtime.NumCPU()}, {"bench", config + "-sql", runtime.NumCPU()}}
}

// scriptJobs are the ways in which Flink can run a script as it stands.
func scriptJobs(name string) []flinkJob {
	return []flinkJob{{"bench-sql", scriptPath(name), 1}, {"bench-sql", scriptPath(name), runtime.NumCPU()}}
}

// jvm runs one Flink job as often as it is asked to, and sits idle in between.
type jvm struct {
	command *exec.Cmd
	inputs  io.WriteCloser
	reports *json.Decoder
	stderr  bytes.Buffer
	results string
}

func (b *bench) startFlink(job flinkJob, environment ...string) (*jvm, error) {
	j := &jvm{results: b.results(job.String())}
	j.command = exec.Command("bench/flink/run", job.command, job.workload, j.results, strconv.Itoa(job.parallelism))
	j.command.Env, j.command.Stderr = append(os.Environ(), environment...), &j.stderr
	stdin, inErr := j.command.StdinPipe()
	stdout, outErr := j.command.StdoutPipe()
	j.inputs, j.reports = stdin, json.NewDecoder(stdout)
	return j, errors.Join(inErr, outErr, j.command.Start())
}

func (j *jvm) run(in input) (measurement, error) {
	var report struct {
		Seconds  float64 `json:"seconds"`
		MemoryMB float64 `json:"peak_rss_mb"`
	}
	_, err := fmt.Fprintln(j.inputs, in.path)
	if err := errors.Join(err, j.reports.Decode(&report)); err != nil {
		j.stop()
		return measurement{}, fmt.Errorf("%s: %w\n%s", j.command, err, &j.stderr)
	}
	return measurement{in.events, time.Duration(report.Seconds * float64(time.Second)), report.MemoryMB}, nil
}

// stop may be called again. A JVM that failed has already failed its run.
func (j *jvm) stop() { _, _ = j.inputs.Close(), j.command.Wait() }

// warmFlink lets the JVM compile the job on a third of the events. It then times the job on
// one event, which is what its tasks take to start and stop, and leaves that out of each round.
func (b *bench) warmFlink(j *jvm, name string, in input) (*contender, error) {
	var empty measurement
	for _, events := range []int{in.events / 3, 1} {
		warmUp, err := b.input(events)
		if err != nil {
			return nil, err
		}
		empty, err = j.run(warmUp)
		if err != nil {
			return nil, err
		}
	}
	log.Printf("%s: warm, and %s of each round is start-up", name, empty.took)
	return &contender{name: name, results: j.results, run: func() (measurement, error) {
		m, err := j.run(in)
		m.took -= empty.took
		if err == nil && m.took <= 0 {
			err = fmt.Errorf("%d events are too few to time %s", in.events, name)
		}
		return m, err
	}}, nil
}

// raceFlink tries every job in the first round, and keeps the fastest for the rest.
func (b *bench) raceFlink(ours *contender, in input, jobs []flinkJob) (fastest *contender, err error) {
	if err := ours.runRound(); err != nil {
		return nil, err
	}
	for _, job := range jobs {
		j, err := b.startFlink(job)
		if err != nil {
			return nil, err
		}
		defer j.stop()
		flink, err := b.warmFlink(j, job.String(), in)
		if err != nil {
			return nil, err
		}
		if err := flink.runRound(); err != nil {
			return nil, err
		}
		if fastest == nil || flink.speed().median() > fastest.speed().median() {
			fastest = flink
		}
	}
	if err := sameResults(ours.results, fastest.results); err != nil {
		return nil, err
	}
	return fastest, inTurn(b.rounds-1, ours, fastest)
}

// errHeapTooSmall is a run that ran out of memory, or spent its time collecting garbage.
var errHeapTooSmall = errors.New("the heap is too small")

// leanFlink runs a job in a new JVM for each round, with a heap that is neither reserved nor touched in advance.
func (b *bench) leanFlink(job flinkJob, in input, heapMB int) *contender {
	options := fmt.Sprintf("FLINK_PEER_JAVA_OPTS=-Xms32m -Xmx%dm -Xmn%dm -XX:-AlwaysPreTouch -XX:-UseTransparentHugePages"+
		" -XX:+ExitOnOutOfMemoryError -XX:+DisplayVMOutputToStderr", heapMB, heapMB/3)
	return &contender{name: fmt.Sprintf("%s with a heap of %d MB", job, heapMB), results: b.results(job.String()), run: func() (measurement, error) {
		j, err := b.startFlink(job, options, fmt.Sprintf("FLINK_PEER_SECONDS=%.0f", b.leanTimeout.Seconds()))
		if err != nil {
			return measurement{}, err
		}
		defer j.stop()
		started := time.Now()
		m, err := j.run(in)
		if err != nil && (strings.Contains(err.Error(), "OutOfMemoryError") || time.Since(started) > b.leanTimeout) {
			err = errHeapTooSmall
		}
		return m, err
	}}
}

// smallestFlink measures a job with the smallest heap that runs it in every round.
func (b *bench) smallestFlink(job flinkJob, in input) (flink *contender, heapMB int, err error) {
	smallest := slices.Index(heapsMB, likelyHeapMB)
	for smallest > 0 && b.leanFlink(job, in, heapsMB[smallest-1]).runRound() == nil {
		smallest--
	}
	for _, heapMB = range heapsMB[smallest:] {
		flink = b.leanFlink(job, in, heapMB)
		err = inTurn(b.rounds, flink)
		if !errors.Is(err, errHeapTooSmall) {
			break
		}
		log.Printf("%s: %v", flink.name, err)
	}
	return flink, heapMB, err
}
