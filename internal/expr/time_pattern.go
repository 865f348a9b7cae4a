package expr

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// timePattern is a pattern of Java's DateTimeFormatter, in English.
type timePattern []patternPart

// patternPart is a letter and how often it is repeated, or else text.
type patternPart struct {
	letter byte
	width  int
	text   string
}

const patternLetters = "yuYMLdDEaHkKhmsSQqwXxZz"

func compileTimePattern(text string) (pattern timePattern, err error) {
	for rest := text; rest != ""; {
		c := rest[0]
		switch {
		case strings.HasPrefix(rest, "''"):
			pattern, rest = append(pattern, patternPart{text: "'"}), rest[2:]
		case c == '\'':
			quoted, after, isClosed := strings.Cut(rest[1:], "'")
			if !isClosed {
				return nil, errors.New("a quote in the pattern is never closed")
			}
			if strings.HasPrefix(after, "'") {
				quoted += "'"
			}
			pattern, rest = append(pattern, patternPart{text: quoted}), after
		case c|0x20 < 'a' || c|0x20 > 'z':
			pattern, rest = append(pattern, patternPart{text: rest[:1]}), rest[1:]
		case !strings.Contains(patternLetters, rest[:1]):
			return nil, fmt.Errorf("the pattern %s has the unknown letter %c: write it as 'yyyy-MM-dd''T''HH:mm:ss.SSS', with other letters between quotes", excerpt(text), c)
		default:
			after := strings.TrimLeft(rest, rest[:1])
			pattern, rest = append(pattern, patternPart{letter: c, width: len(rest) - len(after)}), after
		}
	}
	return pattern, nil
}

// layout is Go's for a part that is not a number, and otherwise empty.
func (p patternPart) layout() string {
	pick := func(layouts ...string) string { return layouts[min(p.width, len(layouts))-1] }
	switch p.letter {
	case 'M', 'L':
		return pick("", "", "Jan", "January")
	case 'E':
		return pick("Mon", "Mon", "Mon", "Monday")
	case 'a':
		return "PM"
	case 'X':
		return pick("Z07", "Z0700", "Z07:00")
	case 'x':
		return pick("-07", "-0700", "-07:00")
	case 'Z':
		return pick("-0700", "-0700", "-0700", "GMT-07:00", "Z07:00")
	case 'z':
		return "MST"
	}
	return ""
}

func (p timePattern) append(out []byte, t time.Time) []byte {
	for _, part := range p {
		if part.letter == 0 {
			out = append(out, part.text...)
		} else if layout := part.layout(); layout != "" {
			out = t.AppendFormat(out, layout)
		} else {
			out = appendPadded(out, int64(part.numberOf(t)), part.width)
		}
	}
	return out
}

func (p patternPart) numberOf(t time.Time) int {
	// Java's weeks in English start on Sunday, and the first holds 1 January.
	saturday := func() time.Time { return t.AddDate(0, 0, int(time.Saturday-t.Weekday())) }
	switch p.letter {
	case 'Y':
		return patternPart{letter: 'y', width: p.width}.numberOf(saturday())
	case 'w':
		return (saturday().YearDay() + 6) / 7
	case 'y', 'u':
		if p.width == 2 {
			return t.Year() % 100
		}
		return t.Year()
	case 'Q', 'q':
		return (int(t.Month()) + 2) / 3
	case 'M', 'L':
		return int(t.Month())
	case 'd':
		return t.Day()
	case 'D':
		return t.YearDay()
	case 'H':
		return t.Hour()
	case 'k':
		return (t.Hour()+23)%24 + 1
	case 'K':
		return t.Hour() % 12
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	case 's':
		return t.Second()
	}
	return t.Nanosecond() / int(powersOfTen[max(9-p.width, 0)])
}

// parsedTime is a wall clock's reading, and perhaps its offset in seconds.
type parsedTime struct {
	days, clock int64
	offset      int
	hasOffset   bool
}

// parse ignores what follows the pattern, as Flink's UNIX_TIMESTAMP and TO_DATE do.
func (p timePattern) parse(text string) (read parsedTime, ok bool) {
	// fields is by letter.
	fields := [128]int32{'y': 1970, 'M': 1, 'd': 1}
	for i, part := range p {
		switch {
		case part.letter == 0:
			text, ok = strings.CutPrefix(text, part.text)
		case strings.IndexByte("XxZz", part.letter) >= 0:
			read.offset, text, ok = cutOffset(strings.TrimPrefix(strings.TrimPrefix(text, "GMT"), "UTC"))
			read.hasOffset, ok = true, ok || part.letter == 'z'
		case part.layout() != "":
			fields[part.field()], text, ok = part.cutName(text)
		default:
			fields[part.field()], text, ok = part.cutNumber(text, i+1 < len(p) && p[i+1].letter != 0 && p[i+1].layout() == "")
		}
		if !ok {
			return read, false
		}
	}
	year, month, dayOfMonth := int(fields['y']), time.Month(fields['M']), int(fields['d'])
	hours := int64(fields['H'] + fields['k']%24 + fields['K'] + fields['h']%12)
	if fields['a'] == 2 && hours < 12 {
		hours += 12
	}
	read.days = daysOf(year, month, dayOfMonth) + int64(max(fields['D']-1, 0))
	read.clock = hours*hour + int64(fields['m'])*minute + int64(fields['s'])*second + int64(fields['S'])
	isDate := month >= 1 && month <= 12 && dayOfMonth >= 1 && daysOf(year, month, dayOfMonth) <= daysOf(year, month+1, 0)
	return read, isDate && hours < 24 && fields['m'] < 60 && fields['s'] < 60
}

// field is the one letter that stands for those that mean the same.
func (p patternPart) field() byte {
	switch p.letter {
	case 'u', 'Y':
		return 'y'
	case 'L':
		return 'M'
	}
	return p.letter
}

// cutName reads a month, a weekday, or AM or PM, and gives its number from 1.
func (p patternPart) cutName(text string) (number int32, rest string, ok bool) {
	for n := 1; n <= 12; n++ {
		sample := time.Date(2000, time.Month(n), 1, 12*min(n-1, 1), 0, 0, 0, time.UTC) // Each weekday starts some month.
		if name := sample.Format(p.layout()); len(text) >= len(name) && strings.EqualFold(text[:len(name)], name) {
			return int32(n), text[len(name):], true
		}
	}
	return 0, text, false
}

// cutNumber takes no more digits than the part's width if another number follows at once.
func (p patternPart) cutNumber(text string, isFollowed bool) (number int32, rest string, ok bool) {
	size := min(len(text)-len(strings.TrimLeft(text, "0123456789")), 9)
	if isFollowed {
		size = min(size, p.width)
	}
	n, err := strconv.Atoi(text[:size])
	switch {
	case p.letter == 'S':
		n *= int(powersOfTen[9-size])
	case p.field() == 'y' && p.width == 2 && size == 2:
		n += 2000
	}
	return int32(n), text[size:], err == nil
}

// cutOffset reads Z, +8, +08, +0800 or +08:00, as seconds.
func cutOffset(text string) (seconds int, rest string, ok bool) {
	if rest, isUTC := strings.CutPrefix(text, "Z"); isUTC {
		return 0, rest, true
	}
	if text == "" || text[0] != '+' && text[0] != '-' {
		return 0, text, false
	}
	twoDigits := patternPart{width: 2}
	hours, rest, ok := twoDigits.cutNumber(text[1:], true)
	minutes, afterMinutes, hasMinutes := twoDigits.cutNumber(strings.TrimPrefix(rest, ":"), true)
	if hasMinutes {
		rest = afterMinutes
	}
	seconds = int(hours*3600 + minutes*60)
	if text[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, ok && hours <= 18 && minutes < 60
}
