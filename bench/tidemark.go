package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// window starts the name of a field of event_window, for --set.
const window = "buffer.event_window."

func (b *bench) runCommand(program, config, events, results string, settings ...string) *exec.Cmd {
	args := []string{"run"}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	command := exec.CommandContext(b.ctx, program, append(args, "bench/configs/"+config+".yaml")...)
	command.Env = append(os.Environ(), "EVENTS="+events, "RESULTS="+results)
	return command
}

// pipeline is `connect run` on a config of bench/configs.
func (b *bench) pipeline(name, config string, in input, settings ...string) *contender {
	return b.pipelineOf(b.connect, name, config, in, settings...)
}

func (b *bench) pipelineOf(program, name, config string, in input, settings ...string) *contender {
	results := b.results(name)
	return &contender{name: "Tidemark, " + name, results: results, run: func() (measurement, error) {
		if err := errors.Join(os.RemoveAll(results), os.RemoveAll(b.state)); err != nil {
			return measurement{}, err
		}
		return timeTidemark(b.runCommand(program, config, in.path, results, settings...), in)
	}}
}

// script is `connect sql` on a script of bench/queries.
func (b *bench) script(name string, in input, flags ...string) *contender {
	results := b.results(name + ".sql")
	return &contender{name: "Tidemark, " + name + ".sql", results: results, run: func() (measurement, error) {
		file, err := os.Create(results)
		if err != nil {
			return measurement{}, err
		}
		defer func() { _ = file.Close() }() // Only the child writes to it.
		command := exec.CommandContext(b.ctx, b.connect, append([]string{"sql", scriptPath(name), "--table", "events=" + in.path}, flags...)...)
		command.Stdout = file
		return timeTidemark(command, in)
	}}
}

// releaseCommit is the last release.
const releaseCommit = "701a98b"

// buildRelease sets b.release, unless that is set already.
func (b *bench) buildRelease() error {
	if b.release != "" {
		return nil
	}
	archive, source, program := b.path("release.tar"), b.path("release"), b.path("connect-release")
	for _, step := range [][]string{
		{"git", "archive", "--prefix=release/", "--output", archive, releaseCommit},
		{"tar", "-x", "-f", archive, "-C", b.folder},
		{"go", "build", "-C", source, "-o", program, "./cmd/connect"},
	} {
		if _, err := b.output(step[0], step[1:]...); err != nil {
			return err
		}
	}
	b.release = program
	return nil
}

func scriptPath(name string) string { return "bench/queries/" + name + ".sql" }

// timeTidemark fails a run that was fast because it left events out.
func timeTidemark(command *exec.Cmd, in input) (measurement, error) {
	m, logs, err := timeProcess(command, in.events)
	isWhole := strings.Contains(logs, fmt.Sprintf("received=%d ", in.events)) && strings.Contains(logs, " late=0 rejected=0 ")
	if err == nil && strings.Contains(logs, "received=") && !isWhole {
		err = fmt.Errorf("%s did not accept every event:\n%s", command, logs)
	}
	return m, err
}
