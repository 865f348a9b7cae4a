// Package plugin registers event_window, as a processor and as a buffer, and
// the line_chunks scanner with Benthos. Importing it is enough:
//
//	import _ "example.com/tidemark/plugin"
//
// Benthos exits with 0 even when a component could not finish, so a binary
// should start with [RunCLI], and a program that uses StreamBuilder should ask
// [Unfinished] after the stream has ended.
//
// The connectors in the packages below this one are imported apart, since
// Redpanda Connect has components of the same names.
package plugin
