// Package replay runs files of events through the event_window or event_sql of a config,
// or through a script, with none of the config's inputs, outputs or state.
//
// [Load] finds the job. [Job.Read] reads the files once, with the code that a pipeline
// uses. [Capture] keeps what that gives in an [EventLog], which is then replayed any number of
// times, each through a new engine: as a stream, or as a batch in which nothing is late.
package replay
