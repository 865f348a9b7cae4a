// Package repartition writes and reads the records of state.kafka.repartition_topic.
// Package consumer runs the senders and receivers at its two ends.
//
// A record's value starts with its kind. The rest is made of package wire's numbers and texts.
//
//	'e'  events      the input partition; the names of the values; then for each event its
//	                 time and input offset, both as steps from the last, its line, key, id and values
//	's'  statements  whether a sender has just started; then for each of one process's
//	                 input partitions its name, watermark and idleness
//	'f'  flush       nothing
package repartition

import (
	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/wire"
)

// The kinds of record. These are for ever.
const (
	eventsKind     = 'e'
	statementsKind = 's'
	flushKind      = 'f'
)

// valueNames names what each event of a table carries, so that records
// written before an aggregate or a column was added can still be read.
func valueNames(cfg *config.Config, table int) (names []string) {
	if cfg.Query == nil {
		for i, aggregate := range cfg.Engine.Windows.Aggregates {
			names = append(names, cfg.Engine.Names[i]+":"+aggregate.Type)
		}
		return names
	}
	for _, field := range cfg.Query.Tables[table].Fields {
		names = append(names, field.Name)
	}
	for _, computed := range cfg.Query.Tables[table].Computed {
		names = append(names, computed.Name)
	}
	return names
}

// EncodeStatements makes the one record that a process sends to every key partition.
func EncodeStatements(statements []engine.Statement, senderStarted bool) []byte {
	out := wire.AppendBool([]byte{statementsKind}, senderStarted)
	for _, statement := range statements {
		out = wire.AppendBool(wire.AppendInts(wire.AppendBytes(out, statement.Source), statement.Watermark), statement.Idle)
	}
	return out
}
