package operator

import "errors"

// ErrNoRoom is Process's refusal of a row that would take more than Context.Room.
var ErrNoRoom = errors.New("limits.max_state_bytes: the state is full: raise the limit, or use fewer keys or a shorter delay")
