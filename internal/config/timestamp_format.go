package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/tidemark/internal/extract/timestamp"
)

const autoFormat = "auto"

var epochFormats = timestamp.NumericFormats()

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

// StrftimeOfGoLayout gives the timestamp_format that reads what a Go layout does.
func StrftimeOfGoLayout(layout string) string { return fromGoLayout.Replace(layout) }

func (f *fields) timestampFormat() string {
	format := cmp.Or(f.text("timestamp_format"), autoFormat)
	switch {
	case format == autoFormat || slices.Contains(epochFormats, format):
	case strings.Contains(format, "%"):
		if _, err := timestamp.NewFormat(format, nil); err != nil {
			f.refuse("timestamp_format: %v", err)
		}
	case goYear.MatchString(format):
		f.refuse("timestamp_format %q is a Go layout: write it as the strftime pattern %q", format, StrftimeOfGoLayout(format))
	case javaYear.MatchString(format):
		f.refuse("timestamp_format %q is a Java pattern: write it as the strftime pattern %q", format, fromJavaPattern.Replace(format))
	default:
		f.refuse("timestamp_format %q is unknown: use auto (which reads ISO 8601 and RFC 3339), %s, or a strftime pattern such as %q",
			format, strings.Join(epochFormats, ", "), "%d/%m/%Y %H:%M")
	}
	return format
}
