// Package host holds every workaround that leans on the internals of Benthos:
// its unexported types, context keys, error texts and command line. No other
// package may. Each workaround has a test against the real Benthos, which fails
// if an upgrade changes what it leans on.
package host
