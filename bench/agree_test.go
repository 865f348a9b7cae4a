package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResultsAgreeOnlyIfEveryFieldDoes(t *testing.T) {
	const ours = `{"window_start":"1970-01-01T00:01:00Z","window_end":"1970-01-01T00:02:00Z","key":"a","timing":"flush","count":2,"sum":0.30,"min":0.10,"max":0.20}
{"window_start":"1970-01-01T00:01:00Z","window_end":"1970-01-01T00:02:00Z","key":"b","count":1,"sum":5,"min":5,"max":5}
`
	const b = `{"key":"b","window_start":60000,"window_end":120000,"count":1,"sum":5.0,"min":5.0,"max":5.0}` + "\n"
	const flink = b + `{"key":"a","window_start":60000,"window_end":120000,"count":2,"sum":0.30000000000000004,"min":0.1,"max":0.2}` + "\n"
	compare := func(ours, flink string) error {
		folder := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(folder, "ours"), []byte(ours), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(folder, "flink"), []byte(flink), 0o600))
		return sameResults(filepath.Join(folder, "ours"), filepath.Join(folder, "flink"))
	}

	require.NoError(t, compare(ours, flink))
	require.Error(t, compare("", ""))
	for from, to := range map[string]string{
		`"a"`: `"c"`, "60000": "60001", "120000": "120001", `"count":2`: `"count":3`,
		"0.30": "0.31", `"min":0.1`: `"min":0.11`, `"max":0.2`: `"max":0.21`, b: "",
	} {
		assert.Error(t, compare(ours, strings.Replace(flink, from, to, 1)), "%s became %s", from, to)
	}
}

func TestRowsAgreeAcrossSpellingsAndFiles(t *testing.T) {
	ours, theirs := filepath.Join(t.TempDir(), "ours"), t.TempDir()
	write := func(path, text string) { require.NoError(t, os.WriteFile(path, []byte(text), 0o600)) }
	write(filepath.Join(theirs, "part-0"), `{"user":"a","window_start":"2026-01-01 00:01:00","gross":1.2E+3}`)
	write(filepath.Join(theirs, "part-1"), `{"user":"b","window_start":"2026-01-01 00:01:00","gross":0.012}`)

	const rows = `{"user":"b","window_start":"2026-01-01T00:01:00.000","gross":0.012}
{"user":"a","window_start":"2026-01-01T00:01:00.000","gross":1200.000}`
	write(ours, rows)
	require.NoError(t, sameResults(ours, theirs))
	write(ours, strings.NewReplacer(`"a"`, `"b"`, `"b"`, `"a"`).Replace(rows))
	require.Error(t, sameResults(ours, theirs), "the users have each other's amounts")
}
