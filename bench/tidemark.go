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

func (b *bench) runCommand(config, events, results string, settings ...string) *exec.Cmd {
	args := []string{"run"}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	command := exec.CommandContext(b.ctx, b.path("connect"), append(args, "bench/configs/"+config+".yaml")...)
	command.Env = append(os.Environ(), "EVENTS="+events, "RESULTS="+results)
	return command
}

// pipeline is `connect run` on a config of bench/configs.
func (b *bench) pipeline(name, config string, in input, settings ...string) *contender {
	results := b.results(name)
	return &contender{name: "Tidemark, " + name, results: results, run: func() (measurement, error) {
		if err := errors.Join(os.RemoveAll(results), os.RemoveAll(b.state)); err != nil {
			return measurement{}, err
		}
		return timeTidemark(b.runCommand(config, in.path, results, settings...), in)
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
		command := exec.CommandContext(b.ctx, b.path("connect"), append([]string{"sql", scriptPath(name), "--table", "events=" + in.path}, flags...)...)
		command.Stdout = file
		return timeTidemark(command, in)
	}}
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
