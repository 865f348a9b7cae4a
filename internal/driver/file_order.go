package driver

import (
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/fileorder"
)

func (d *Driver) noteOrder(event *engine.Event) {
	if event.Err == nil && !event.Filtered && d.config.PartitionsFrom == "" {
		d.orders.Of(event.Table).See(event.Time, event.Key)
	}
}

// notePackedOrder is noteOrder for the events from one index up to another.
func (d *Driver) notePackedOrder(events *engine.Packed, from, to int) {
	if d.config.PartitionsFrom != "" {
		return
	}
	order, times := d.orders.Of(events.Table), events.Times()
	// A query's row has no key, and counts even if WHERE drops it.
	if d.config.Query != nil || !order.NeedsKeys() && events.CountFiltered(from, to) == 0 {
		order.SeeStamps(times[from:to])
		return
	}
	for i := from; i < to; i++ {
		if events.CountFiltered(i, i+1) == 0 {
			order.See(times[i], events.Key(i))
		}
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
