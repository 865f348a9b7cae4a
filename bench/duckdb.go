package main

import (
	"os"
	"os/exec"
)

func (b *bench) duckDBWindow(in input) *contender {
	results := b.results("duckdb")
	return &contender{name: "DuckDB, window.sql", results: results, run: func() (measurement, error) {
		command := exec.CommandContext(b.ctx, b.duckDB, "-bail", "-f", "bench/duckdb/window.sql")
		command.Env = append(os.Environ(), "EVENTS="+in.path, "RESULTS="+results)
		m, _, err := timeProcess(command, in.events)
		return m, err
	}}
}
