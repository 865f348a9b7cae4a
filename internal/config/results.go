package config

import (
	"fmt"
	"strings"
)

// resultFields are the fields of a result apart from its aggregates, which may not take their names.
var resultFields = []struct{ name, meaning string }{
	{"window_id", "Made from the start, end, key and source, so it is the same on every run. Upsert on it."},
	{"window_start", "The first instant of the window: RFC 3339, in `window.timezone`."},
	{"window_end", "The first instant after the window."},
	{"key", "The value of `key_mapping`, if that is set."},
	{"source", "The source, with `watermark.scope: source`."},
	{"timing", "`early`, `on_time`, `correction`, `flush` or `final`."},
	{"revision", "Counts the window's results from 0. Delivery is at least once: a repeat has the same id, revision and values, and the highest revision wins."},
	{"replaces", "Only when a session absorbs or outgrows ones already emitted: their ids."},
}

func resultFieldNames() []string {
	names := make([]string, len(resultFields))
	for i, field := range resultFields {
		names[i] = field.name
	}
	return names
}

// messagesManual describes what goes out, and the signals that may come in.
func messagesManual() string {
	var rows strings.Builder
	for _, field := range resultFields {
		fmt.Fprintf(&rows, "| `%s` | %s |\n", field.name, field.meaning)
	}
	return prose(`
## Results

A result is a JSON object with each aggregate under its name, and these fields.

| Field | Meaning |
|---|---|
` + rows.String() + `
## Metadata

A result inherits no metadata from events. Late and rejected events keep their bytes and metadata, and a rejected one is flagged with an error that names the field, the value and the cause.

| Name | On | Meaning |
|---|---|---|
| ´event_window_kind´ | all | ´result´, ´late´ or ´rejected´. |
| ´event_window_watermark´ | all | The watermark when the message was emitted, in RFC 3339. Absent before there is one. |
| ´event_window_id´ | results | The ´window_id´. |
| ´event_window_key´ | results | The key. |
| ´event_window_complete_until´ | results | No later result from the same ´event_window_source´ has an earlier ´window_start´, or for sessions an earlier ´window_end´. A second stage reads it in ´watermark.mapping´. Absent before there is a watermark. |
| ´event_window_source´ | results | The source under ´watermark.scope: source´, or the partition of ´state.kafka.repartition_topic´. Otherwise absent. |
| ´event_window_timestamp´ | late events | The event's time. |
| ´event_window_late_by´ | late events | How late the event was. |

## Signals

A message with the metadata ´event_window_signal´ is consumed and not counted. A ´generate´ input can send one, under ´broker´ or ´sequence´.

| Signal | Effect |
|---|---|
| ´tick´ | Runs the timers, which an inline processor cannot do between messages. |
| ´flush´ | Emits each window that has something unreported, with ´timing: flush´. It moves no watermark and drops no state. |
| ´watermark´ | Moves every watermark up to the message's ´event_window_watermark´ metadata: a batch job's cutoff. |
`)
}
