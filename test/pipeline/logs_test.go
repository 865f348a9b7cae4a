//go:build unix

package pipeline_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

func TestTheLogStaysOutOfTheResults(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	writeConfig(t, directory, fromStdin+asProcessor(tenByTime+", aggregates: [{name: n, type: count}]", "{stdout: {}}"))
	for _, args := range [][]string{{"run"}, {"run", "--log.level", "debug"}, {"--log.level", "debug", "run"}} {
		var log strings.Builder
		command := exec.Command(connecttest.Binary(t), append(args, "config.yaml")...)
		command.Dir, command.Stdin, command.Stderr = directory, strings.NewReader(at(1)), &log
		results, err := command.Output()
		require.NoError(t, err, log.String())
		assert.Regexp(t, `^\{"window_id":[^\n]*\}\n$`, string(results), args)
		assert.Contains(t, log.String(), "counted=1 ", args)
	}
}
