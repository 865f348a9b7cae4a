// Package replay runs a file of events through the event_window of a config,
// with none of the config's inputs, outputs or state.
//
// [LoadConfig] finds the window. [Capture] reads the file once, with the code
// that a pipeline uses, into an [EventLog]. That is then replayed any number of times,
// each through a new engine: as a stream, or as a batch in which nothing is late.
package replay
