package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAJoinedUserNamesTheUserAndTheRegion(t *testing.T) {
	usual, joined := filepath.Join(t.TempDir(), "usual"), filepath.Join(t.TempDir(), "joined")
	require.NoError(t, writeEventFile(usual, 100, 10))
	require.NoError(t, joinRegionsToUsers(usual, joined))
	read := func(path string) (events []map[string]any) {
		require.NoError(t, eachLine(path, func(line []byte) error {
			events = append(events, nil)
			return json.Unmarshal(line, &events[len(events)-1])
		}))
		return events
	}
	want := read(usual)
	require.Len(t, want, 100)
	for _, event := range want {
		event["user"] = event["user"].(string) + "/" + event["region"].(string)
	}
	require.Equal(t, want, read(joined))
}
