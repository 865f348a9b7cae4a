package syntax

import (
	"fmt"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// Position is a place in a script. Lines and columns count from 1, and columns count characters.
type Position = lexer.Position

// Error is a mistake in a script: where it is, what it is, and the way out.
type Error struct {
	Line, Column int
	Message      string
	// Fix says what to write instead. It may be empty.
	Fix string
	// Excerpt is the script's line, and below it a caret at the column. Quote sets it.
	Excerpt string
}

// Errorf makes an Error at a position.
func Errorf(at Position, format string, args ...any) *Error {
	return &Error{Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)}
}

// WithFix sets the way out, and returns the error.
func (e *Error) WithFix(format string, args ...any) *Error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

// excerptReach is how many characters an excerpt shows on each side of the caret.
const excerptReach = 70

// Quote sets the excerpt from the script that the error is in.
func (e *Error) Quote(script string) {
	lines := strings.SplitN(normalize(script), "\n", e.Line+1)
	if e.Line < 1 || e.Line > len(lines) {
		return
	}
	line := []rune(lines[e.Line-1])
	caret := min(e.Column-1, len(line))
	from, to := max(0, caret-excerptReach), min(len(line), caret+excerptReach)
	// A tab would move the caret, and other control characters act on a terminal.
	shown := strings.Map(func(r rune) rune { return max(r, ' ') }, string(line[from:to]))
	e.Excerpt = "  " + shown + "\n  " + strings.Repeat(" ", caret-from) + "^"
}

func (e *Error) Error() string {
	text := fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
	for _, part := range []string{e.Excerpt, e.Fix} {
		if part != "" {
			text += "\n" + part
		}
	}
	return text
}

// Catch is deferred by a function whose walk of a tree stops at the first mistake,
// by a panic with an *Error. Any other panic goes on.
func Catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case *Error:
		*err = caught
	default:
		panic(caught)
	}
}
