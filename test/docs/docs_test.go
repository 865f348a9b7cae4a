// Package docs checks the README and the manual against the product.
package docs

import (
	"io/fs"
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

// pages gives the text of each Markdown file by its path.
func pages(t *testing.T) map[string]string {
	found := map[string]string{}
	require.NoError(t, filepath.WalkDir(connecttest.Root(t), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "dist") {
			return fs.SkipDir
		}
		if err == nil && filepath.Ext(path) == ".md" {
			found[path] = read(t, path)
		}
		return err
	}))
	return found
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestEveryYAMLBlockLints(t *testing.T) {
	linted := 0
	for path, page := range pages(t) {
		for _, block := range blocks(page, "yaml") {
			config := filepath.Join(t.TempDir(), "block.yaml")
			require.NoError(t, os.WriteFile(config, []byte(block), 0o600))
			complaints, err := exec.Command(connecttest.Binary(t), "lint", config).CombinedOutput()
			require.NoError(t, err, "%s:\n%s\n%s", path, block, complaints)
			linted++
		}
	}
	assert.Greater(t, linted, 5)
}

func TestBenchmarkConfigsLint(t *testing.T) {
	configs, err := filepath.Glob(filepath.Join(connecttest.Root(t), "bench", "configs", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, configs)
	lint := exec.Command(connecttest.Binary(t), append([]string{"lint"}, configs...)...)
	lint.Env = append(os.Environ(), "EVENTS=events.jsonl", "RESULTS=results.jsonl")
	complaints, err := lint.CombinedOutput()
	require.NoError(t, err, "%s", complaints)
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	links := 0
	for path, page := range pages(t) {
		for _, match := range regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`).FindAllStringSubmatch(page, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), match[1]))
			require.NoError(t, err, "a link in %s", path)
			links++
		}
	}
	assert.Greater(t, links, 20)
}

func TestTheReadmeShowsWhatItsCommandConfigAndQueryPrint(t *testing.T) {
	root := connecttest.Root(t)
	readme := read(t, filepath.Join(root, "README.md"))
	command := regexp.MustCompile(`(?m)^go run ./cmd/connect (run \S+)`).FindStringSubmatch(readme)
	require.NotNil(t, command)
	config := filepath.Join(t.TempDir(), "readme.yaml")
	require.NoError(t, os.WriteFile(config, []byte(blocks(readme, "yaml")[0]), 0o600))

	script := filepath.Join(t.TempDir(), "readme.sql")
	require.NoError(t, os.WriteFile(script, []byte(blocks(readme, "sql")[0]), 0o600))

	folder, shown := besideExamples(t), blocks(readme, "json")
	for _, c := range []struct {
		args  []string
		first string
	}{
		{strings.Fields(command[1]), shown[0]},
		{[]string{"run", "--set", "http.enabled=false", config}, shown[0]},
		{[]string{"sql", script, "--table", "orders=config/examples/revenue/orders.jsonl"}, shown[1]},
	} {
		run := exec.Command(connecttest.Binary(t), c.args...)
		run.Dir = folder
		printed, err := run.Output()
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(string(printed), c.first), "%v printed:\n%s", c.args, printed)
	}
}
