package main

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedEventsAreNeverLateAndFormSessions(t *testing.T) {
	const count, users = 200_000, 20
	var file, again bytes.Buffer
	require.NoError(t, generate(&file, count, users))
	require.NoError(t, generate(&again, count, users))
	require.True(t, bytes.Equal(file.Bytes(), again.Bytes()), "the same arguments give the same file")
	assert.Regexp(t, `^\{"id":0,"ts":"2025-12-31T23:59:5\d\.\d{3}Z","user":"u\d+","region":"[a-z1-2-]+","page":"[a-z/]+","amount":\d+\.\d\d\}\n`, file.String()[:200])

	var lines int
	var newest time.Time
	var disorder time.Duration
	lastSeen, cameBack := map[string]time.Time{}, map[string]bool{}
	for line := range bytes.Lines(file.Bytes()) {
		var event struct {
			TS   time.Time
			User string
		}
		require.NoError(t, json.Unmarshal(line, &event))
		lines++
		if event.TS.After(newest) {
			newest = event.TS
		}
		disorder = max(disorder, newest.Sub(event.TS))
		if last, seen := lastSeen[event.User]; seen && event.TS.Sub(last) > 30*time.Second {
			cameBack[event.User] = true
		}
		lastSeen[event.User] = event.TS
	}
	assert.Equal(t, count, lines)
	assert.Less(t, disorder, 5*time.Second)
	assert.Greater(t, disorder, 4900*time.Millisecond)
	assert.Len(t, cameBack, users, "each user has a second session")
}
