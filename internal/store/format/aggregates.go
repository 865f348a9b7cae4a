package format

import (
	"fmt"
	"slices"
	"strings"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// Aggregate is known by its name. Its Quantile and K only choose what is reported,
// so they may change. They are stored for `state show`, and format 1 lacks them.
type Aggregate struct {
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Quantile float64 `json:"quantile,omitempty"`
	K        int     `json:"k,omitempty"`
}

func (a Aggregate) forWindows() windowing.Aggregate {
	aggregate := windowing.Aggregate{Type: a.Type, Quantile: a.Quantile, K: a.K}
	if a.Type == "top" {
		aggregate.K = max(a.K, 1)
	}
	return aggregate
}

func (h *Header) indexOf(aggregate Aggregate) (index int, found bool) {
	index = slices.IndexFunc(h.Aggregates, func(own Aggregate) bool { return own.Name == aggregate.Name })
	return index, index >= 0
}

// acceptAggregates refuses a new type under an old name, since results would mix the two in one column.
func (h *Header) acceptAggregates(stored *Header) error {
	for _, was := range stored.Aggregates {
		if i, found := h.indexOf(was); found && h.Aggregates[i].Type != was.Type {
			return fmt.Errorf("this config would misread it: aggregates was `%s: %s` and is now `%[1]s: %[3]s`. Put that back, or give the %[3]s a new name",
				was.Name, was.Type, h.Aggregates[i].Type)
		}
	}
	return nil
}

// StoredAggregates is the windowing.Config.Stored with which to restore the state under a header that h has accepted.
func (h *Header) StoredAggregates(stored *Header) (aggregates []windowing.StoredAggregate) {
	if slices.EqualFunc(h.Aggregates, stored.Aggregates, func(a, b Aggregate) bool { return a.Name == b.Name }) {
		return nil
	}
	for _, was := range stored.Aggregates {
		index, kept := h.indexOf(was)
		aggregates = append(aggregates, windowing.StoredAggregate{Aggregate: was.forWindows(), Kept: kept, Index: index})
	}
	return aggregates
}

// describeAggregateChanges says nothing of a new aggregate while no window is open, since it is then whole.
func (h *Header) describeAggregateChanges(stored *Header, restored *engine.Engine) (warnings []string) {
	for i, aggregate := range h.Aggregates {
		if _, found := stored.indexOf(aggregate); found {
			continue
		}
		if from := restored.WholeFrom(i); from != watermark.None {
			warnings = append(warnings, fmt.Sprintf("The aggregate %s is new, and is null in the windows that hold earlier events. "+
				"It is whole in every window that starts at or after %s.", aggregate.Name, engine.FormatTime(from)))
		}
	}
	var removed []string
	for _, was := range stored.Aggregates {
		if _, found := h.indexOf(was); !found {
			removed = append(removed, was.Name)
		}
	}
	if removed != nil {
		warnings = append(warnings, "The stored values of these aggregates are dropped, since the config no longer has them: "+strings.Join(removed, ", ")+".")
	}
	return warnings
}
