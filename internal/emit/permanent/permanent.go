// Package permanent lets an output say that it will never take one message,
// such as a record that is too large. An outage is never permanent.
//
// The outbox splits a refused write until the message is alone, and believes
// the mark only then. An output's own batching may still put that message
// beside others. So an output that was given several marks only the guilty, in
// a service.BatchError: Failed(i, Mark(err)) for those, a plain error for each
// other message that was not written, and one of the marked errors as the headline.
package permanent

import "errors"

type markedError struct{ error }

func (e markedError) Unwrap() error { return e.error }

// Mark keeps the text and the chain of err, which must not be nil.
func Mark(err error) error { return markedError{err} }

// Is reports whether err, or an error that it wraps, was marked.
func Is(err error) bool { return errors.As(err, new(markedError)) }
