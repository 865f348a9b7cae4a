// Package printable keeps users' text from acting on a terminal, or reordering a page.
package printable

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Escape writes control and format characters as \uXXXX, so compact JSON keeps its meaning.
func Escape(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// Clip is Escape for a text of which only so many characters are wanted.
func Clip(text string, characters int) string {
	for i := range text {
		if characters--; characters < 0 {
			return Escape(text[:i]) + "…"
		}
	}
	return Escape(text)
}
