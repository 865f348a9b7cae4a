package extract

import (
	"regexp"
	"strings"
	"time"

	"example.com/tidemark/internal/config"
)

var (
	monthAsMinute = regexp.MustCompile(`%-?[HIkl][:.h]?%-?m`)
	swapMinutes   = strings.NewReplacer("%m", "%M", "%M", "%m", "%-m", "%-M", "%-M", "%-m")
	parsesStamp   = regexp.MustCompile(`\.(ts_strptime|parse_timestamp_strptime|ts_parse|parse_timestamp)\(\s*(?:format:\s*)?"([^"]*)"\s*\)`)
	// A pattern may name a zone in strftime's way, or in Go's.
	namesZone    = regexp.MustCompile(`%:*[zZs]|[-Z]07|MST|Z$`)
	formatsStamp = regexp.MustCompile(`\.(ts_format|ts_strftime|format_timestamp\w*)\(`)
)

// checkStampSettings tells at the start of settings that read every stamp, but as another time.
func (w *warnings) checkStampSettings(read *config.Read) {
	w.checkPattern("timestamp_format", read.TimestampFormat)
	if read.Timestamp == nil {
		return
	}
	call := parsesStamp.FindStringSubmatch(read.Timestamp.Text)
	if call == nil {
		return
	}
	method, pattern := call[1], call[2]
	w.checkPattern("timestamp_mapping", pattern)
	if read.TimestampZone == nil || read.TimestampZone == time.UTC || namesZone.MatchString(pattern) || formatsStamp.MatchString(read.Timestamp.Text) {
		return
	}
	if !strings.HasSuffix(method, "strptime") {
		pattern = config.StrftimeOfGoLayout(pattern)
	}
	w.log.Warnf("timestamp_mapping: .%s() reads a stamp with no zone as UTC, so timestamp_timezone (%s) is ignored. Remove that call, and set timestamp_format: %q.",
		method, read.TimestampZone, pattern)
}

func (w *warnings) checkPattern(field, pattern string) {
	if !monthAsMinute.MatchString(pattern) {
		return
	}
	fixed := monthAsMinute.ReplaceAllStringFunc(pattern, swapMinutes.Replace)
	if strings.Contains(pattern, "M") {
		fixed = swapMinutes.Replace(pattern)
	}
	w.log.Warnf("%s: the pattern %q has %%m after the hour, but %%m is the month and %%M the minute. It should probably be %q.", field, pattern, fixed)
}
