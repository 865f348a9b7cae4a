package timestamp

import (
	"bytes"
	"time"
	"unicode"
)

var (
	months   = []string{"January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December"}
	weekdays = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}
	halves   = []string{"AM", "PM"}
)

// parseWritten reads a date that starts with its year or names its month.
func parseWritten(text []byte, zone *time.Location) (int64, error) {
	if n := len(text); n > 2 && text[0] == '[' && text[n-1] == ']' {
		text = text[1 : n-1] // as the common log format has it
	}
	c := cursor{text: text}
	var r reading
	if len(text) >= 8 && text[0]-'0' <= 9 && text[1]-'0' <= 9 && text[2]-'0' <= 9 {
		c.yearFirst(&r)
	} else {
		c.namedMonth(&r)
	}
	if c.bad || !c.done() {
		if !bytes.ContainsFunc(text, unicode.IsDigit) {
			return 0, errWords
		}
		return 0, errShape
	}
	return r.instant(zone)
}

// yearFirst reads ISO 8601 and its SQL relatives.
func (c *cursor) yearFirst(r *reading) {
	r.year = c.number(4, 4)
	if c.atDigit() {
		r.month, r.day = c.number(2, 2), c.number(2, 2)
		c.require(c.take('T') || c.take('t'))
		c.isoClock(r)
		return
	}
	separator := c.peek()
	c.require(c.take('-') || c.take('/') || c.take('.'))
	r.month = c.number(1, 2)
	c.require(!c.bad && c.take(separator))
	r.day = c.number(1, 2)
	switch {
	case c.take('T') || c.take('t'):
		c.isoClock(r)
	case c.spaces() && c.atDigit():
		c.clock(r)
		c.zone(r)
	case !c.atSign(): // in 2026-03-04-10:00, the end may be a time or an offset
		c.zone(r)
	}
}

// isoClock also takes the forms without colons, which only a T makes plain.
func (c *cursor) isoClock(r *reading) {
	if rest := c.rest(); len(rest) > 2 && (rest[1] == ':' || rest[2] == ':') {
		c.clock(r)
	} else {
		c.clockWithoutColons(r)
	}
	c.zone(r)
}

func (c *cursor) clockWithoutColons(r *reading) {
	r.hour = c.number(2, 2)
	if c.atDigit() {
		r.minute = c.number(2, 2)
	}
	if c.atDigit() {
		c.seconds(r)
	}
}

// namedMonth reads RFC 1123, the common log format, ctime, and the dates of Java and JavaScript.
func (c *cursor) namedMonth(r *reading) {
	if c.name(weekdays) > 0 {
		c.take(',')
		c.spaces()
	}
	gap := func() {
		comma := c.take(',')
		c.require(c.spaces() || comma || c.take('-') || c.take('/'))
	}
	if c.atDigit() {
		r.day = c.number(1, 2)
		gap()
		r.month = c.name(months)
	} else {
		r.month = c.name(months)
		gap()
		r.day = c.number(1, 2)
	}
	c.require(r.month > 0)
	gap()

	if rest := c.rest(); len(rest) > 2 && (rest[1] == ':' || rest[2] == ':') {
		c.clock(r)
		c.zone(r)
		c.spaces()
		r.year = c.number(4, 4)
	} else {
		r.year = c.number(4, 4)
		if !c.done() {
			c.take(',')
			c.require(c.take(':') || c.spaces())
			c.takeText("at ")
			c.clock(r)
		}
	}
	if !r.hasOffset && r.zoneName == nil {
		c.zone(r)
	}
}

func (c *cursor) clock(r *reading) {
	r.hour = c.number(1, 2)
	c.require(c.take(':'))
	r.minute = c.number(2, 2)
	if c.take(':') {
		c.seconds(r)
	}
	start := c.at
	c.spaces()
	if first := c.peek() | 0x20; first == 'a' || first == 'p' {
		if half := c.name(halves); half > 0 {
			c.require(r.hour >= 1 && r.hour <= 12)
			r.hour = r.hour%12 + 12*(half-1)
			return
		}
	}
	c.at = start
}

func (c *cursor) seconds(r *reading) {
	r.second = c.number(2, 2)
	if c.take('.') || c.take(',') {
		digits := c.digits()
		c.require(len(digits) > 0)
		r.nanos = fractionNanos(digits)
	}
}

var fractionScales = [...]int{1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

func fractionNanos(digits []byte) (nanos int) {
	for i, digit := range digits[:min(len(digits), len(fractionScales))] {
		nanos += int(digit-'0') * fractionScales[i]
	}
	return nanos
}

// zone reads an offset or an abbreviation, if there is one.
func (c *cursor) zone(r *reading) {
	c.spaces()
	name := c.letters()
	if len(name) > 0 && !isUniversal(name) {
		r.zoneName = name
		return
	}
	if c.atSign() {
		r.offset, r.hasOffset = c.offset(len(name) > 0), true
	} else {
		r.hasOffset = len(name) > 0
	}
	if r.hasOffset && !c.done() {
		c.remarks(len(name) == 0)
	}
}

// offset reads +01, +0100, +01:00 or +01:00:00, and after a name such as GMT also +1.
func (c *cursor) offset(afterName bool) int {
	sign := 1
	if c.peek() == '-' {
		sign = -1
	}
	c.at++
	fewest := 2
	if afterName {
		fewest = 1
	}
	hours, minutes, seconds := c.number(fewest, 2), 0, 0
	if c.take(':') || c.atDigit() {
		minutes = c.number(2, 2)
		if c.take(':') {
			seconds = c.number(2, 2)
		}
	}
	c.require(hours <= 18 && minutes < 60 && seconds < 60)
	return sign * (hours*3600 + minutes*60 + seconds)
}

// remarks skips what languages print after an offset, which adds nothing to it:
// Java's [Europe/Paris], JavaScript's (Central European Time), and Go's CET m=+0.01.
func (c *cursor) remarks(afterDigits bool) {
	spaced := c.spaces()
	rest := c.rest()
	if c.peek() == '[' && bytes.HasSuffix(rest, []byte("]")) || c.peek() == '(' && bytes.HasSuffix(rest, []byte(")")) {
		c.at = len(c.text)
		return
	}
	if !spaced || !afterDigits {
		return
	}
	if c.atSign() {
		c.offset(false)
	} else if c.peek()-'A' < 26 {
		// An era or a half of the day would change the meaning.
		c.require(len(c.letters()) >= 3)
	}
	c.spaces()
	if c.takeText("m=") {
		_, ok := parseEpoch(c.rest())
		c.require(ok)
		c.at = len(c.text)
	}
}
