package engine

import "time"

// FormatTime writes Unix nanoseconds as RFC 3339, in UTC.
func FormatTime(t int64) string { return time.Unix(0, t).UTC().Format(time.RFC3339Nano) }
