// Package redpanda registers the redpanda input and output. They are those of
// plugin/kafka under the name that Redpanda Connect now uses, with its defaults.
// Import this package only into a binary that does not have that one's.
package redpanda

import "example.com/tidemark/plugin/internal/kafka"

func init() { kafka.Redpanda.Register() }
