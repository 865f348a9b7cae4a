package replay

import "fmt"

// Place is where an event stands in its file.
type Place struct {
	// File is empty when only one was read.
	File string `json:"file,omitempty"`
	Line int64  `json:"line"`
}

// String is such as "line 3" or "line 3 of b.csv".
func (p Place) String() string { return "line " + p.Number() }

// Number is String without its first word.
func (p Place) Number() string {
	if p.File == "" {
		return fmt.Sprint(p.Line)
	}
	return fmt.Sprintf("%d of %s", p.Line, p.File)
}

// Rejection is an event that was refused, and why.
type Rejection struct {
	Place
	Cause string `json:"cause"`
}

// AllRejected is the error for a file in which no event could be used.
func (l *EventLog) AllRejected(first Rejection) error {
	return fmt.Errorf("every event was rejected, %d in all. Line %s: %s", l.Events, first.Number(), first.Cause)
}
