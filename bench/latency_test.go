package main

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnePieceClosesEachWindow(t *testing.T) {
	var events bytes.Buffer
	require.NoError(t, generate(&events, 130_000, 20))
	var closing []int
	for i, p := range cutIntoPieces(events.Bytes()) {
		if p.closesWindow {
			closing = append(closing, i)
		}
	}
	// A piece is 100 ms of event time, and windows close 5 s after each minute.
	assert.InDeltaSlice(t, []int{51, 651, 1251}, closing, 1)
}

func TestAResultWaitsFromItsOwnClosingEventToItsLastByte(t *testing.T) {
	const first = `{"window_id":"2026-01-01T00:00:00Z/a","timing":"on_time"}` + "\n"
	const second = `{"window_id":"2026-01-01T00:01:00Z/a","timing":"on_time"}` + "\n"
	const flushed = `{"window_id":"2026-01-01T00:02:00Z/a","timing":"flush"}` + "\n"
	results := []byte(first + first + second + flushed)
	at := time.UnixMilli
	arrivals := []arrival{{len(first) + 1, at(3)}, {2 * len(first), at(5)}, {len(results), at(607)}}

	got, err := waits(results, arrivals, []time.Time{at(0), at(600)})
	require.NoError(t, err)
	assert.Equal(t, []time.Duration{3 * time.Millisecond, 5 * time.Millisecond, 7 * time.Millisecond}, got)

	_, err = waits(results, arrivals, []time.Time{at(0), at(600), at(1200)})
	require.ErrorContains(t, err, "2 windows fired, and the events close 3")
}
