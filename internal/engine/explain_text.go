package engine

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"example.com/tidemark/internal/observe/printable"
)

// briefTime writes a time in the windows' zone, as briefly as is clear beside another.
func (e *Engine) briefTime(t, beside int64) string {
	zone := cmp.Or(e.config.Windows.Zone, time.UTC)
	at, layout := time.Unix(0, t).In(zone), "15:04"
	if at.Second() != 0 || at.Nanosecond() != 0 {
		layout = "15:04:05.999"
	}
	size := e.config.Windows.Size
	inDays := size.Months != 0 || size.Weeks != 0 || size.Duration >= 24*time.Hour
	if inDays || at.Format(time.DateOnly) != time.Unix(0, beside).In(zone).Format(time.DateOnly) {
		layout = time.DateOnly + " " + layout
	}
	return at.Format(layout)
}

func briefSilence(d time.Duration) string {
	switch {
	case d < time.Second:
		return "0 s"
	case d < time.Minute:
		return printable.Brief(d.Truncate(time.Second))
	}
	return printable.Brief(d.Truncate(time.Minute))
}

// SourceText writes a source's name for a sentence: short, and with nothing in it that a terminal would act on.
func SourceText(name string) string {
	if name == "" {
		return "the input"
	}
	var text string
	if name[0] != '"' || json.Unmarshal([]byte(name), &text) != nil || text == "" {
		text = "source " + name
	} else if strings.Trim(text, "0123456789") == "" { // "From 2" would read as a time or a count.
		text = "source " + text
	}
	return printable.Clip(text, 60)
}
