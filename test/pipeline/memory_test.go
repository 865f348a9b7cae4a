//go:build unix

package pipeline_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// booked reads one figure of the ledger. A process that stopped in its restore has none.
func booked(p *process, outcome string) int {
	match := regexp.MustCompile(` ` + outcome + `=(\d+)`).FindStringSubmatch(ledgerLine.FindString(p.log()))
	if match == nil {
		return 0
	}
	count, _ := strconv.Atoi(match[1])
	return count
}

func requireStoppedForMemory(p *process) {
	p.t.Helper()
	require.Equal(p.t, 1, p.wait(), p.log())
	require.Regexp(p.t, `(?s)level=warning msg="The process is nearing its memory limit.*level=error .*runs out of memory.*limits.max_state_bytes`, p.log())
	require.NotContains(p.t, p.log(), "did not finish cleanly")
}

func TestRunningShortOfMemoryStopsAndLosesNothingStored(t *testing.T) {
	events := make([]string, 10_000)
	for i := range events {
		events[i] = at(0, fmt.Sprintf(`"k":"%d%s"`, i, strings.Repeat("x", 16_000)))
	}
	const input = "input: {stdin: {scanner: {line_chunks: {}}}}\n"
	fields, directory := tenByTime+withState+", unarchive: lines, key_mapping: root = this.k", t.TempDir()
	t.Setenv("GOMEMLIMIT", "150MiB")
	short := run(t, directory, input+asBuffer(fields, "{drop: {}}"))
	short.write(events...)
	requireStoppedForMemory(short)

	t.Setenv("GOMEMLIMIT", "2GiB")
	p := run(t, directory, input+asBuffer(fields+", emit: {on_shutdown: flush}", "{drop: {}}"))
	p.requireSuccess(p.read())
	assert.Positive(t, booked(p, "results"))
	assert.Equal(t, booked(short, "counted"), booked(p, "results"))
}
