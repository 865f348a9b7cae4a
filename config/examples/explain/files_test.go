package explain_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const perMinute = `
http: { enabled: false }
input: { stdin: {}PROCESSORS }
output: { stdout: {} }
buffer:
  event_window:
    timestamp_mapping: root = this.t
    key_mapping: root = this.k
    window: { size: 1m }
    watermark: { max_out_of_orderness: 1s }
    aggregates: [ { name: total, type: sum, mapping: root = this.v } ]
`

func configWith(t *testing.T, processors string) string {
	return write(t, strings.Replace(perMinute, "PROCESSORS", processors, 1))
}

func event(second int, key string, value int) string {
	return fmt.Sprintf(`{"t":%d,"k":%q,"v":%d}`+"\n", 1_750_000_020+second, key, value)
}

func TestAnExportsOrderIsNamed(t *testing.T) {
	t.Parallel()
	var arrived, byKey []string
	for i := range 300 {
		arrived = append(arrived, event(20*i, fmt.Sprint(i%3), 1))
		byKey = append(byKey, event(60*(i%100)+20*(i/100), fmt.Sprint(i/100), 1))
	}
	reversed := slices.Clone(arrived)
	slices.Reverse(reversed)
	config, right := configWith(t, ""), write(t, "")
	connect(t, "", strings.Join(arrived, ""), "reconcile", config, "--events", "-", "--batch", right).output(t, 0)
	assert.NotContains(t, connect(t, "", strings.Join(arrived, ""), "run", config).stderr, "batch answer")

	for order, lines := range map[string][]string{"ordered newest first": reversed, "sorted by key": byKey} {
		events, answer := strings.Join(lines, ""), write(t, "")
		advice := connect(t, "", events, "tune", config, "--events", "-").output(t, 0)
		assert.NotContains(t, advice, "max_out_of_orderness:")
		for _, said := range []string{advice, connect(t, "", events, "run", config).stderr} {
			assert.Contains(t, said, order)
			assert.Contains(t, said, "connect reconcile CONFIG --events FILE --batch")
		}
		connect(t, "", events, "reconcile", config, "--events", "-", "--batch", answer)
		assert.Equal(t, read(t, right), read(t, answer))
	}
}

func TestAFilterBeforeTheWindowIsRunOrWarnedOf(t *testing.T) {
	t.Parallel()
	config, events := configWith(t, ", processors: [{mapping: 'root = if this.v > 100 { deleted() }'}]"), event(0, "a", 10)+event(1, "a", 990)
	for _, command := range []string{"tune", "reconcile"} {
		got := connect(t, "", events, command, config, "--events", "-")
		assert.Contains(t, got.stdout, "--preprocess")
		assert.Contains(t, got.stderr, "--preprocess")
		assert.Contains(t, connect(t, "", events, command, config, "--events", "-", "--preprocess").output(t, 0), "1 event")
	}
	results := write(t, connect(t, "", events, "run", config).output(t, 0))
	connect(t, "", events, "reconcile", config, "--events", "-", "--results", results, "--preprocess").output(t, 0)
}

func TestEveryFileOfEventsIsRead(t *testing.T) {
	t.Parallel()
	early, late := write(t, event(0, "a", 1)+event(90, "a", 1)), write(t, "t,k,v\n1750000021,a,5\n")
	got := connect(t, "", "", "reconcile", configWith(t, ""), "--events", early, "--events", late).output(t, 1)
	assert.Contains(t, got, `{"total":6}`)
	assert.Contains(t, got, "line 2 of "+late)
	assert.Contains(t, connect(t, "", "", "tune", configWith(t, ""), "--events", early, "--events", filepath.Join(filepath.Dir(late), "*")).output(t, 0), "3 events")
}

func TestSomeoneElsesFileIsKept(t *testing.T) {
	t.Parallel()
	const report = "day,total\n2025-06-15,10\n"
	for _, use := range [][2]string{{"reconcile", "--batch"}, {"reconcile", "--corrections"}, {"tune", "--html"}} {
		path, events := write(t, report), event(0, "a", 1)+event(90, "a", 1)+event(1, "a", 1)
		args := []string{use[0], configWith(t, ""), "--events", "-", use[1], path}
		refused := connect(t, "", events, args...)
		refused.output(t, 2)
		assert.Contains(t, refused.stderr, "--force")
		assert.Equal(t, report, read(t, path))

		assert.Empty(t, connect(t, "", events, append(args, "--force")...).stderr)
		assert.NotEqual(t, report, read(t, path))
		assert.Empty(t, connect(t, "", events, args...).stderr, "its own output is replaced")
	}
}

func TestFileSettingsComeFromFlagsOrTheScanner(t *testing.T) {
	t.Parallel()
	const events = "1750000021|caf\xe9|5\n1750000022|caf\xe9|6\n"
	scanner := write(t, strings.Replace(perMinute, "{}PROCESSORS", "{scanner: {event_file: {columns: [t, k, v], delimiter: '|', encoding: windows-1252}}}", 1))
	for want, args := range map[string][]string{
		`"key":"café","total":11`: {scanner},
		`"key":"cafй","total":11`: {scanner, "--encoding", "windows-1251"},
		`"key":"cafι","total":6`:  {configWith(t, ""), "--encoding=windows-1253", "--delimiter=|", "--header-line=1", "--columns=t,k,v"},
	} {
		answer := write(t, "")
		connect(t, "", events, append([]string{"reconcile", "--events", "-", "--batch", answer}, args...)...).output(t, 0)
		assert.Contains(t, read(t, answer), want)
	}
}
