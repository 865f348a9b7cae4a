//go:build integration && linux

package main

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

func TestLinuxArchiveWorksElsewhere(t *testing.T) {
	dist, elsewhere := t.TempDir(), t.TempDir()
	name := "tidemark_v1.2.3_linux_" + runtime.GOARCH
	run(t, connecttest.Root(t), "go", "run", "./cmd/release", "-platforms", "linux/"+runtime.GOARCH, "-out", dist, "v1.2.3")

	assert.Equal(t, name+".tar.gz: OK\n", run(t, dist, "sha256sum", "-c", "tidemark_v1.2.3_checksums.txt"))
	run(t, elsewhere, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
	folder := filepath.Join(elsewhere, name)
	assert.FileExists(t, filepath.Join(folder, "README.md"))
	assert.FileExists(t, filepath.Join(folder, "docs/reference.md"))
	assert.Regexp(t, `(?s)v1\.2\.3.*\d{4}-\d\d-\d\dT`, run(t, folder, "./connect", "--version"))

	binary, err := elf.Open(filepath.Join(folder, "connect"))
	require.NoError(t, err)
	defer func() { _ = binary.Close() }()
	for _, segment := range binary.Progs {
		assert.NotContains(t, []elf.ProgType{elf.PT_INTERP, elf.PT_DYNAMIC}, segment.Type, "it is linked dynamically")
	}

	want, err := os.ReadFile(filepath.Join(folder, "config/examples/revenue/expected/late_file.stdout.jsonl"))
	require.NoError(t, err)
	assert.Equal(t, string(want), run(t, folder, "./connect", "run", "config/examples/revenue/late_file.yaml"))
}

func run(t *testing.T, directory, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = directory, &stderr
	stdout, err := command.Output()
	require.NoError(t, err, "%s%s", stdout, &stderr)
	return string(stdout)
}
