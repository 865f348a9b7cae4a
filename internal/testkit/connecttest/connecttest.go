// Package connecttest gives tests the real connect binary.
package connecttest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const mainPackage = "example.com/tidemark/cmd/connect"

// Read before any test can change directory.
var packageDir, _ = os.Getwd()

// Root returns the root of the repository.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := root()
	require.NoError(t, err)
	return dir
}

// givenVariable names a program to use in place of building one, as the benchmarks do with that of a release.
const givenVariable = "TIDEMARK_TEST_CONNECT"

// Binary returns the path of cmd/connect, built once for each test process.
// Go's build cache shares the compiled packages among processes.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	require.NoError(t, err)
	return path
}

var root = sync.OnceValues(func() (string, error) {
	goMod, err := runGo("env", "GOMOD")
	return filepath.Dir(goMod), err
})

var binary = sync.OnceValues(func() (string, error) {
	if given := os.Getenv(givenVariable); given != "" {
		return given, nil
	}
	if err := dependOnSources(); err != nil {
		return "", err
	}
	// `go test` removes the folder of the test's own executable when it is done.
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(self), "connect")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	_, err = runGo("build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, mainPackage)
	return path, err
})

// dependOnSources looks at each source of the binary. `go test` notes the files that a
// test looks at, and would otherwise repeat a cached pass after the binary had changed.
func dependOnSources() error {
	const listFiles = `{{if and .Module .Module.Main}}{{println .Module.GoMod}}{{println .Dir}}` +
		`{{range .GoFiles}}{{printf "%s/%s\n" $.Dir .}}{{end}}` +
		`{{range .EmbedFiles}}{{printf "%s/%s\n" $.Dir .}}{{end}}{{end}}`
	paths, err := runGo("list", "-buildvcs=false", "-deps", "-f", listFiles, mainPackage)
	if err != nil {
		return err
	}
	for path := range strings.SplitSeq(paths, "\n") {
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

func runGo(args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command("go", args...)
	command.Dir, command.Stderr = packageDir, &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
