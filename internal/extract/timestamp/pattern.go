package timestamp

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// pattern is a strftime pattern. timefmt reads it, and this file guards what
// timefmt lets through: it takes 31 February for 3 March, an unknown zone for
// UTC, a missing year for 1900 and 2026111 for 1 November.
type pattern struct {
	written string
	// layout has no shorthand and no padding flags.
	layout string
	// parts holds the letter of each directive in layout.
	parts string
	// packed matches a text that has all the digits of the longest run of numbers with nothing between them.
	packed *regexp.Regexp
}

var (
	directive    = regexp.MustCompile(`(?s)%[-_0^]?(:*)(.?)`)
	packedRun    = regexp.MustCompile(`(%[YymdjHIMS]){2,}`)
	literalUTC   = regexp.MustCompile(`%[HMSf]Z|\b(UTC|GMT)\b`)
	longFraction = regexp.MustCompile(`[.,:]\d{6}(\d+)`)

	shorthand = map[string]string{
		"c": "%a %b %e %H:%M:%S %Y", "+": "%a %b %e %H:%M:%S %Z %Y", "v": "%e-%b-%Y",
		"F": "%Y-%m-%d", "D": "%m/%d/%y", "x": "%m/%d/%y",
		"T": "%H:%M:%S", "X": "%H:%M:%S", "r": "%I:%M:%S %p", "R": "%H:%M",
	}
)

func compilePattern(written string) (*pattern, error) {
	p := &pattern{written: written}
	p.layout = directive.ReplaceAllStringFunc(written, func(found string) string {
		match := directive.FindStringSubmatch(found)
		if long, ok := shorthand[match[1]+match[2]]; ok {
			return long
		}
		return "%" + match[1] + match[2]
	})
	for _, match := range directive.FindAllStringSubmatch(p.layout, -1) {
		colons, letter := match[1], match[2]
		if letter == "" || !strings.Contains("YyCgGmBbhAawuVUWedjkHlIPpMSsfZztn%", letter) || colons != "" && (letter != "z" || len(colons) > 2) {
			return nil, fmt.Errorf("%q is not a strftime directive that can be read; a fraction of a second is %%f", match[0])
		}
		p.parts += letter
	}
	if err := p.check(); err != nil {
		return nil, fmt.Errorf("the pattern %q %w", written, err)
	}
	digits := 0
	for _, run := range packedRun.FindAllString(p.layout, -1) {
		digits = max(digits, len(run)+2*strings.Count(run, "Y")+strings.Count(run, "j"))
	}
	if digits > 0 {
		p.packed = regexp.MustCompile(fmt.Sprintf(`\d{%d}`, digits))
	}
	return p, nil
}

func (p *pattern) has(letters string) bool { return strings.ContainsAny(p.parts, letters) }

func (p *pattern) check() error {
	for _, letter := range "YymdjHIMSsf" {
		if strings.Count(p.parts, string(letter)) > 1 {
			return fmt.Errorf("has %%%c twice: %%m is the month and %%M the minute, %%S the second and %%s Unix time", letter)
		}
	}
	switch {
	case p.parts == "":
		return errors.New("has no directive: use auto, unix, unix_ms, unix_us, unix_ns, or strftime such as %d/%m/%Y %H:%M:%S")
	case p.has("s") && p.has("YyCgGmBbhVUWedjkHlIPpMSZz"):
		return errors.New("mixes %s, which is Unix time, with other parts: the second is %S")
	case p.has("s"):
		return nil
	case !p.has("YyGg"):
		return errors.New("has no year: add it to the text in timestamp_mapping, and %Y to the pattern")
	case p.has("de") && !p.has("mBbh"):
		return errors.New("has a day but no month: the month is %m, and %M the minute")
	case p.has("Gg") != p.has("V"):
		return errors.New("needs %G and %V together, the ISO year and week: the calendar year is %Y")
	case p.has("Il") != p.has("pP"):
		return errors.New("needs %I and %p together: the hour from 0 to 23 is %H")
	}
	return nil
}

func (p *pattern) parse(text string, zone *time.Location) (int64, error) {
	var r reading
	if p.has("f") {
		// timefmt stops at microseconds.
		if at := longFraction.FindStringSubmatchIndex(text); at != nil {
			r.nanos = fractionNanos([]byte(text[at[2]:at[3]])) / 1e6
			text = text[:at[2]] + text[at[3]:]
		}
	}
	t, err := timefmt.ParseInLocation(text, p.layout, time.UTC)
	if err != nil || p.packed != nil && !p.packed.MatchString(text) {
		return 0, fmt.Errorf("it does not match timestamp_format %q", p.written)
	}
	r.nanos += t.Nanosecond()
	if p.has("s") {
		return join(t.Unix(), int64(r.nanos))
	}

	// Of two equal directives the last wins, which shows what a part was before another overflowed into it.
	with := func(moreText, moreLayout string) time.Time {
		other, _ := timefmt.ParseInLocation(text+moreText, p.layout+moreLayout, time.UTC)
		return other
	}
	r.second = t.Second()
	if r.second == 0 && strings.Contains(text, "60") {
		if minute := with("|0", "|%S"); !minute.Equal(t) {
			t, r.second = minute, 60
		}
	}
	year, month, day := t.Date()
	if day <= 3 && p.has("dej") {
		if first := with("|1|0", "|%d|%S"); first.Year() != year || p.has("de") && first.Month() != month {
			return 0, errDate
		}
	}
	r.year, r.month, r.day, r.hour, r.minute = year, int(month), day, t.Hour(), t.Minute()

	name, offset := t.Zone()
	if p.has("z") || p.has("Z") && isUniversal([]byte(name)) {
		r.offset, r.hasOffset = offset, true
	} else if p.has("Z") {
		r.zoneName = []byte(name)
	} else if literalUTC.MatchString(p.layout) {
		r.hasOffset = true
	}
	return r.instant(zone)
}
