package docs

import (
	"bytes"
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

// recipeAndOutput matches a recipe's title, its language, its text and what it prints.
var recipeAndOutput = regexp.MustCompile("(?ms)^### (.*?)\n.*?^```(\\w+)\n(.*?)^```\n\n```\\w+\n(.*?)^```$")

func TestEachRecipePrintsWhatTheCookbookShows(t *testing.T) {
	root := connecttest.Root(t)
	page := read(t, filepath.Join(root, "docs", "cookbook.md"))
	tables, orders := blocks(page, "sql")[0], read(t, filepath.Join(root, "config", "examples", "cookbook", "orders.jsonl"))
	recipes := recipeAndOutput.FindAllStringSubmatch(page, -1)
	require.Len(t, recipes, strings.Count(page, "\n### "))
	for _, recipe := range recipes {
		title, language, text, shown := recipe[1], recipe[2], recipe[3], recipe[4]
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			args := []string{"run", "--set", "http.enabled=false", "recipe"}
			if language == "sql" {
				args, text = []string{"sql", "--output-format", "table", "recipe"}, tables+text
			}
			var log bytes.Buffer
			command := exec.CommandContext(t.Context(), connecttest.Binary(t), args...)
			command.Dir, command.Stdin, command.Stderr = besideExamples(t), strings.NewReader(orders), &log
			require.NoError(t, os.WriteFile(filepath.Join(command.Dir, "recipe"), []byte(text), 0o600))
			printed, err := command.Output()
			require.NoError(t, err, "%s", &log)
			assert.True(t, patternOf(shown).Match(printed), "it printed:\n%s", printed)
			assert.NotContains(t, strings.ToLower(log.String()), "warn")
		})
	}
}
