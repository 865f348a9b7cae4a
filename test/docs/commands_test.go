package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

// runnablePages have commands that need only the binary and the examples.
var runnablePages = []string{
	"docs/input.md",
	"docs/reconcile.md",
	"docs/sql-command.md",
	"docs/state.md",
	"docs/tune.md",
	"docs/tutorial.md",
	"config/examples/explain/README.md",
}

// commandAndOutput matches a block of commands, and the block right below it, which shows what they print.
var commandAndOutput = regexp.MustCompile("(?ms)^```sh\n(.*?)^```\n(?:\n```\\w+\n(.*?)^```$)?")

// savedFile matches a block that the reader is told to save, and its name.
var savedFile = regexp.MustCompile("(?ms)Save \\w+ as `([^`]+)`:\n\n```\\w+\n(.*?)^```$")

// besideExamples makes a folder in which the examples' paths hold, so that nothing is written to the repository.
func besideExamples(t *testing.T) string {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(folder, "config"), os.DirFS(filepath.Join(connecttest.Root(t), "config"))))
	return folder
}

// A page's commands run in one shell, from the root of a copy of the examples. Those with no output shown must succeed.
func TestCommandsPrintWhatThePageShows(t *testing.T) {
	root := connecttest.Root(t)
	for _, page := range runnablePages {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text := read(t, filepath.Join(root, page))
			steps, script := commandAndOutput.FindAllStringSubmatch(text, -1), ""
			require.NotEmpty(t, steps)
			for _, step := range steps {
				script += step[1] + `printf '\0%s\0' $?` + "\n"
			}
			shell := exec.CommandContext(t.Context(), "sh", "-c", script)
			shell.Dir = besideExamples(t)
			shell.Env = append(os.Environ(), "PATH="+filepath.Dir(connecttest.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
			for _, file := range savedFile.FindAllStringSubmatch(text, -1) {
				require.NoError(t, os.WriteFile(filepath.Join(shell.Dir, file[1]), []byte(file[2]), 0o600))
			}
			printed, err := shell.CombinedOutput()
			require.NoError(t, err, "%s", printed)

			outputsAndCodes := strings.Split(string(printed), "\x00")
			for i, step := range steps {
				commands, shown, output, code := step[1], step[2], outputsAndCodes[2*i], outputsAndCodes[2*i+1]
				if shown == "" {
					assert.Equal(t, "0", code, "%s%s", commands, output)
				} else {
					assert.True(t, patternOf(shown).MatchString(output), "%sprinted:\n%s", commands, output)
				}
			}
		})
	}
}

// patternOf takes … for any text within a line, or alone on a line for any lines.
func patternOf(shown string) *regexp.Regexp {
	pattern := `\A`
	for line := range strings.Lines(shown) {
		if line == "…\n" {
			pattern += `(?s:.*)`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")
		}
	}
	return regexp.MustCompile(pattern + `\z`)
}
