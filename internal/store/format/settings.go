package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/tidemark/windowing"
)

// Setting is one field of the config that shapes the state. An unset one has no Value.
type Setting struct {
	Field, Value string
	// optional settings may be turned on and off, though not changed.
	optional bool
}

// Settings lists the header's settings as a config standsFor them, always the same fields in the same order
// for one component. A query is not among them.
func (h *Header) Settings() []Setting {
	aggregates := make([]string, len(h.Aggregates))
	for i, aggregate := range h.Aggregates {
		aggregates[i] = aggregate.Name + ": " + aggregate.Type
	}
	sources := []Setting{
		{Field: "watermark.source_mapping", Value: h.Source},
		{Field: "watermark.partitions_from", Value: choose(h.Partitions, "set", "")},
	}
	positions := []Setting{
		{Field: "dedupe.offset_mapping", Value: h.Offset, optional: true},
		{Field: "dedupe.partition_mapping", Value: h.Partition, optional: true},
	}
	if h.Query != "" {
		return append(sources, positions...)
	}
	w := h.Window
	return slices.Concat([]Setting{
		{Field: "time", Value: choose(h.ProcessingTime, "processing", "event")},
		{Field: "key_mapping", Value: h.Key},
		{Field: "window.type", Value: string(w.Type)},
		{Field: "window.size", Value: w.Size.text()},
		{Field: "window.slide", Value: w.Slide.text()},
		{Field: "window.step", Value: w.Step.text()},
		{Field: "window.gap", Value: Period{Duration: w.Gap}.text()},
		{Field: "window.split_every", Value: w.SplitEvery.text()},
		{Field: "window.offset", Value: Period{Duration: w.Offset}.text()},
		{Field: "window.timezone", Value: w.Timezone},
		{Field: "watermark.scope", Value: choose(h.PerSource, "source", "global")},
	}, sources, []Setting{
		{Field: "aggregates", Value: strings.Join(aggregates, ", ")},
		{Field: "emit.mode", Value: choose(h.Delta, "delta", "total")},
	}, positions)
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (p Period) text() string {
	return choose(p == Period{}, "", windowing.Period(p).String())
}

// standsFor reports whether a value of this header stands for one of today's. Format 1 squeezed the spaces in strings too.
func (h *Header) standsFor(stored, today string) bool {
	return stored == today || h.Format == 1 && stored == strings.Join(strings.Fields(today), " ")
}

// Accept refuses a stored header if the state under it would be misread under h.
// Otherwise h takes over the stored dedupe mappings if it has none, since their
// positions and ids stay in the store.
func (h *Header) Accept(storedValue []byte) error {
	stored, err := DecodeHeader(storedValue)
	if err != nil {
		return err
	}
	if err := h.acceptQuery(stored); err != nil {
		return err
	}
	var changes []string
	before := stored.Settings()
	for i, now := range h.Settings() {
		was := before[i].Value
		if now.Field != "aggregates" && !stored.standsFor(was, now.Value) && (!now.optional || was != "" && now.Value != "") {
			changes = append(changes, fmt.Sprintf("%s was `%s` and is now `%s`", now.Field, cmp.Or(was, "unset"), cmp.Or(now.Value, "unset")))
		}
	}
	if len(changes) == 0 {
		h.Offset, h.Partition = cmp.Or(h.Offset, stored.Offset), cmp.Or(h.Partition, stored.Partition)
		h.ID = cmp.Or(h.ID, stored.ID)
		return h.acceptAggregates(stored)
	}
	return fmt.Errorf("this config would misread it: %s. Put that back; or give the new one state of its own, "+
		"and replay the input from the start of the oldest open window, which `connect state show` prints for a state.directory. "+
		"For state.kafka, docs/state.md has the steps",
		strings.Join(changes, "; "))
}
