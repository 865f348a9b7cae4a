// Package clitest runs a command in the test's own process.
package clitest

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

// Outcome is what a command left behind. Its error ends Stderr.
type Outcome struct {
	Stdout, Stderr string
	Code           int
}

// Run takes arguments that are set apart by spaces.
func Run(t *testing.T, command *cli.Command, stdin, arguments string) Outcome {
	t.Helper()
	var stdout strings.Builder
	outcome := Stream(command, strings.NewReader(stdin), &stdout, arguments)
	outcome.Stdout = stdout.String()
	return outcome
}

// Stream is Run for a test that takes part while the command runs.
func Stream(command *cli.Command, stdin io.Reader, stdout io.Writer, arguments string) (outcome Outcome) {
	var stderr strings.Builder
	app := &cli.App{Name: "connect", Reader: stdin, Writer: stdout, ErrWriter: &stderr, Commands: []*cli.Command{command}}
	app.ExitErrHandler = func(_ *cli.Context, err error) {
		if exit, ok := err.(cli.ExitCoder); ok { //nolint:errorlint // A command's own error is never wrapped.
			outcome.Code = exit.ExitCode()
		}
	}
	if err := app.Run(append([]string{"connect", command.Name}, strings.Fields(arguments)...)); err != nil {
		stderr.WriteString(err.Error())
	}
	outcome.Stderr = stderr.String()
	return outcome
}

// InFolder moves the test to a new folder with some files, given as each name and then its text.
func InFolder(t *testing.T, namesAndTexts ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i := 0; i < len(namesAndTexts); i += 2 {
		require.NoError(t, os.WriteFile(namesAndTexts[i], []byte(namesAndTexts[i+1]), 0o600))
	}
}

// Read gives the text of a file.
func Read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
