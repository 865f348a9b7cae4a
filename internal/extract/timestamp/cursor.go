package timestamp

import (
	"bytes"
	"strings"
)

// cursor walks a text. A failed expectation sets bad, so a grammar checks once, at its end.
type cursor struct {
	text []byte
	at   int
	bad  bool
}

func (c *cursor) done() bool   { return c.at >= len(c.text) }
func (c *cursor) rest() []byte { return c.text[c.at:] }

func (c *cursor) peek() byte {
	if uint(c.at) < uint(len(c.text)) {
		return c.text[c.at]
	}
	return 0
}

func (c *cursor) atDigit() bool { return c.peek()-'0' <= 9 }
func (c *cursor) atSign() bool  { return c.peek() == '+' || c.peek() == '-' }

func (c *cursor) take(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.at++
	return true
}

func (c *cursor) takeText(text string) bool {
	if !bytes.HasPrefix(c.rest(), []byte(text)) {
		return false
	}
	c.at += len(text)
	return true
}

func (c *cursor) require(ok bool) {
	if !ok {
		c.bad = true
	}
}

// spaces includes the two no-break spaces that Java and JavaScript put before AM.
func (c *cursor) spaces() (found bool) {
	for c.take(' ') || c.peek() > 0x7f && (c.takeText("\u202f") || c.takeText("\u00a0")) {
		found = true
	}
	return found
}

func (c *cursor) digits() []byte {
	rest, count := c.rest(), 0
	for count < len(rest) && rest[count]-'0' <= 9 {
		count++
	}
	c.at += count
	return rest[:count]
}

func (c *cursor) letters() []byte {
	start := c.at
	for c.peek()|0x20-'a' < 26 {
		c.at++
	}
	return c.text[start:c.at]
}

// number reads from fewest to most digits.
func (c *cursor) number(fewest, most int) (n int) {
	start := c.at
	for c.at-start < most && c.atDigit() {
		n = n*10 + int(c.text[c.at]-'0')
		c.at++
	}
	c.require(c.at-start >= fewest)
	return n
}

// name takes one of the names, whole or as its first three letters, and
// returns its place from one. It takes nothing and returns zero for any other word.
func (c *cursor) name(names []string) int {
	start := c.at
	word := string(c.letters())
	for i, name := range names {
		if strings.EqualFold(word, name) || len(name) > 3 && strings.EqualFold(word, name[:3]) {
			return i + 1
		}
	}
	c.at = start
	return 0
}
