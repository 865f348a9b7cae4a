package format

import (
	"errors"
	"fmt"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/sql"
)

// acceptQuery refuses the other component's state, and a stored query whose operators are not ours.
func (h *Header) acceptQuery(stored *Header) error {
	switch {
	case h.Query == "" && stored.Query == "":
		return nil
	case h.Query == "":
		return errors.New("it is the state of an event_sql: give this event_window state of its own")
	case stored.Query == "":
		return errors.New("it is the state of an event_window: give this event_sql state of its own")
	}
	resumed, err := h.query.Resume(stored.Query)
	if err != nil {
		return fmt.Errorf("this query would misread it: %w. Put the query back, which `connect state show` prints for a state.directory; "+
			"or give the new one state of its own, and replay the input", err)
	}
	h.query, h.Query = resumed, resumed.Canonical
	return nil
}

// QueryToRun is nil for an event_window. After Accept it may differ from the config's:
// it then keeps the columns that the stored rows have, under the config's final projection.
func (h *Header) QueryToRun() *sql.Query { return h.query }

func (h *Header) queryEngineConfig() (engine.Config, error) {
	query, err := sql.Compile(h.Query)
	if err != nil {
		return engine.Config{}, fmt.Errorf("its query: %w", err)
	}
	cfg := config.Config{Engine: engine.Config{SourcesArePartitions: h.Partitions}}
	cfg.SetQuery(query)
	return cfg.Engine, nil
}
