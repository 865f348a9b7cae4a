package driver

import (
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/fileorder"
)

// noteOrder misses the events of the fast path, which are on time and so say nothing of an export's order.
func (d *Driver) noteOrder(event *engine.Event) {
	if event.Err == nil && !event.Filtered && d.config.PartitionsFrom == "" {
		d.orders.See(event.Table, event.Time, event.Key)
	}
}

// warnOfOrder names the cause when an input that has ended was an export.
func (d *Driver) warnOfOrder() {
	command := fileorder.OfWindow
	if len(d.config.Engine.Tables) > 0 {
		command = fileorder.OfQuery
	}
	ledger := d.engine.Ledger()
	if advice := d.orders.Advice(ledger.Events[engine.Late], ledger.Received()-ledger.Events[engine.Filtered], command); advice != "" {
		d.log.Warn(advice)
	}
}
