//go:build integration

package embedding

import (
	"net/url"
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

// An inline processor cannot emit at shutdown, so this ends with a window open.
const unclean = `
http: { enabled: false }
input:
  generate: { count: 1, interval: "", mapping: 'root.at = "2025-06-27T10:00:00Z"' }
pipeline:
  threads: 1
  processors:
    - event_window:
        timestamp_mapping: root = this.at
        window: { size: 5m }
        watermark: { max_out_of_orderness: 0s }
output: { drop: {} }
`

// module is a directory outside the repository, which sees only what is committed at HEAD.
type module struct{ directory, gitURL string }

func TestTheManualBuildsWorkingPrograms(t *testing.T) {
	root := connecttest.Root(t)
	manual := read(t, filepath.Join(root, "docs/embedding.md"))
	programs, commands := blocks(manual, "go"), blocks(manual, "sh")
	require.Len(t, programs, 2)
	require.Len(t, commands, 3)

	m := module{t.TempDir(), (&url.URL{Scheme: "file", Path: filepath.ToSlash(root)}).String()}
	m.write(t, "main.go", programs[0])
	m.run(t, commands[0])
	revenue := read(t, filepath.Join(m.directory, "tidemark/config/examples/revenue/expected/late_file.stdout.jsonl"))
	assert.Equal(t, revenue, m.run(t, commands[1]))

	m.write(t, "stream/main.go", programs[1])
	assert.Equal(t, revenue, m.run(t, commands[2]))

	t.Run("no connector is compiled", func(t *testing.T) {
		theirs := m.run(t, "go list -deps . ./stream")
		ours := m.run(t, "cd tidemark && go list -deps ./cmd/connect")
		assert.Contains(t, theirs, "example.com/tidemark/plugin\n")
		for _, connector := range []string{
			"github.com/twmb/franz-go", "github.com/jackc/pgx",
			"tidemark/plugin/kafka", "tidemark/plugin/postgres", "tidemark/plugin/prometheus",
		} {
			assert.Contains(t, ours, connector, "the check is out of date")
			assert.NotContains(t, theirs, connector)
		}
	})

	t.Run("an unclean close exits non-zero", func(t *testing.T) {
		m.write(t, "unclean.yaml", unclean)
		for _, script := range []string{"./mybenthos run unclean.yaml", "./mystream unclean.yaml"} {
			_, stderr, err := m.try(t, script)
			require.EqualError(t, err, "exit status 1", stderr)
			assert.Regexp(t, `event_window at .*undelivered: 1 open window`, stderr)
		}
	})
}

func blocks(markdown, language string) (texts []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(markdown, -1) {
		texts = append(texts, match[1])
	}
	return texts
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func (m module) write(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(m.directory, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func (m module) try(t *testing.T, script string) (stdout, stderr string, err error) {
	var log strings.Builder
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Stderr = m.directory, &log
	command.Env = append(os.Environ(), "TIDEMARK_GIT="+m.gitURL, "GOWORK=off")
	out, err := command.Output()
	return string(out), log.String(), err
}

func (m module) run(t *testing.T, script string) string {
	t.Helper()
	stdout, stderr, err := m.try(t, script)
	require.NoError(t, err, "%s\n%s", script, stderr)
	return stdout
}
