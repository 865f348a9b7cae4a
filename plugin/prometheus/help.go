package prometheus

import "fmt"

// Benthos metrics carry no description, so ours are kept here.
var descriptions = map[string]string{
	"kafka_lost_offsets":                  "Offsets that were deleted from a partition before the input read them.",
	"event_window_events":                 "Events received, by outcome: counted, late, rejected, duplicate or filtered.",
	"event_window_partly_late_events":     "Counted events that missed one of their windows.",
	"event_window_future_events":          "Counted events that were stamped ahead of their arrival.",
	"event_window_failed_rows":            "Rows of a query that could not be computed, though their events were counted.",
	"event_window_results":                "Results emitted, by timing.",
	"event_window_offset_holes_closed":    "Gaps in the offsets seen that dedupe stopped tracking.",
	"event_window_delivery_failures":      "Writes to an output that failed.",
	"event_window_commit_failures":        "Commits of state that failed.",
	"event_window_watermark_timestamp_ms": "The watermark, as Unix time.",
	"event_window_watermark_lag_ms":       "The clock minus the watermark.",
	"event_window_open_windows":           "Windows held open.",
	"event_window_state_bytes":            "The size of the state, as limits.max_state_bytes counts it.",
	"event_window_sources":                "Sources known to the watermark.",
	"event_window_idle_sources":           "Sources that are idle, and so do not hold the watermark back.",
	"event_window_undelivered_messages":   "Messages that their output has not yet confirmed.",
	"event_window_set_aside_messages":     "Messages that their output will not take, and later results of their keys, kept for a retry.",
	"event_window_undeliverable_messages": "Messages that went to undeliverable.output.",
	"event_window_delivery_stalled_ms":    "How long an output has had messages and confirmed none.",
	"event_window_commit_stalled_ms":      "How long the commit of state that is under way has taken.",
	"event_window_lateness_ms":            "How far recent events were behind their source's newest stamp, by percentile.",
	"event_window_commit_latency_ns":      "Time taken by a commit of state.",
}

func helpFor(k kind, benthosName string) string {
	if description, ok := descriptions[benthosName]; ok {
		return description
	}
	return fmt.Sprintf("The Benthos %s %s.", k, snakeCase(benthosName))
}
