package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

const autoFormat = "auto"

var epochFormats = []string{"unix", "unix_ms", "unix_us", "unix_ns"}

// Longer spellings come first, since a replacer takes the first that matches.
var (
	fromGoLayout = strings.NewReplacer(
		"January", "%B", "Jan", "%b", "Monday", "%A", "Mon", "%a", "MST", "%Z", "PM", "%p",
		"Z07:00", "%z", "-07:00", "%z", "Z0700", "%z", "-0700", "%z",
		"999999999", "%f", "999999", "%f", "999", "%f", "000000000", "%f", "000000", "%f", "000", "%f",
		"2006", "%Y", "06", "%y", "01", "%m", "02", "%d", "_2", "%e", "15", "%H", "03", "%I", "04", "%M", "05", "%S",
		"1", "%m", "2", "%d", "3", "%I",
	)
	fromJavaPattern = strings.NewReplacer(
		"'T'", "T", "'Z'", "Z", "'", "",
		"yyyy", "%Y", "YYYY", "%Y", "uuuu", "%Y", "yy", "%y", "YY", "%y",
		"MMMM", "%B", "MMM", "%b", "MM", "%m", "M", "%m", "dd", "%d", "DD", "%d", "d", "%d", "EEEE", "%A", "EEE", "%a",
		"HH", "%H", "H", "%H", "hh", "%I", "h", "%I", "mm", "%M", "ss", "%S", "a", "%p",
		"SSSSSSSSS", "%f", "SSSSSS", "%f", "SSS", "%f", "XXX", "%z", "XX", "%z", "X", "%z", "Z", "%z", "z", "%Z",
	)
	goYear   = regexp.MustCompile(`2006|\b06\b`)
	javaYear = regexp.MustCompile(`yy|YY|uuuu`)
)

func parseTimestampFormat(text string) (string, error) {
	switch {
	case text == autoFormat || slices.Contains(epochFormats, text):
		return text, nil
	case strings.Contains(text, "%"):
		return text, checkPattern(text)
	case goYear.MatchString(text):
		return "", fmt.Errorf("is a Go layout: write it as the strftime pattern %q", fromGoLayout.Replace(text))
	case javaYear.MatchString(text):
		return "", fmt.Errorf("is a Java pattern: write it as the strftime pattern %q", fromJavaPattern.Replace(text))
	}
	return "", fmt.Errorf("is unknown: use auto (which reads ISO 8601 and RFC 3339), %s, or a strftime pattern such as %q",
		strings.Join(epochFormats, ", "), "%d/%m/%Y %H:%M")
}

// checkPattern has the pattern read a time that it wrote.
func checkPattern(pattern string) error {
	sample := time.Date(2026, time.November, 23, 0, 0, 0, 0, time.UTC)
	read, err := timefmt.Parse(timefmt.Format(sample, pattern), pattern)
	switch {
	case err != nil:
		return fmt.Errorf("is not a strftime pattern that can be read (%w): use directives such as %%Y %%m %%d %%H %%M %%S %%f %%z", err)
	case read.Year() != sample.Year():
		return errors.New("has no year, so every event would fall in 1900: add the year in timestamp_mapping, and %Y here")
	}
	return nil
}
