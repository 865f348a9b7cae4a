package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// usualAndCopied gives the events of a small file, and those of its copy.
func usualAndCopied(t *testing.T, copyChanged func(from, to string) error) (usual, copied []map[string]any) {
	from, to := filepath.Join(t.TempDir(), "usual"), filepath.Join(t.TempDir(), "copied")
	require.NoError(t, writeEventFile(from, 100, 10))
	require.NoError(t, copyChanged(from, to))
	read := func(path string) (events []map[string]any) {
		require.NoError(t, eachLine(path, func(line []byte) error {
			events = append(events, nil)
			return json.Unmarshal(line, &events[len(events)-1])
		}))
		require.Len(t, events, 100)
		return events
	}
	return read(from), read(to)
}

func TestAJoinedUserNamesTheUserAndTheRegion(t *testing.T) {
	want, joined := usualAndCopied(t, joinRegionsToUsers)
	for _, event := range want {
		event["user"] = event["user"].(string) + "/" + event["region"].(string)
	}
	require.Equal(t, want, joined)
}

func TestRestampedEventsAreAMillisecondApart(t *testing.T) {
	want, restamped := usualAndCopied(t, restampInOrder)
	for i, event := range want {
		event["ts"] = fmt.Sprintf("2026-01-01T00:00:00.%03dZ", i+1)
	}
	require.Equal(t, want, restamped)
}

func TestMixedFieldsLeaveTheOthersAlone(t *testing.T) {
	usual, mixed := usualAndCopied(t, addMixedFields)
	coupons := map[any]bool{}
	for i, event := range mixed {
		require.Subset(t, event, usual[i])
		coupons[event["coupon"]] = true
	}
	require.Equal(t, map[any]bool{nil: true, "SPRING": true}, coupons)
}
