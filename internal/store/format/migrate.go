package format

import (
	"fmt"

	"example.com/tidemark/internal/engine"
)

// Migrate fits an engine that was restored from under a stored header to h, which
// has accepted that header. It returns what the user must be warned of. The engine's
// next changes and h must go into one commit, so that a crash leaves all or none of it.
func (h *Header) Migrate(stored *Header, restored *engine.Engine) (warnings []string, err error) {
	if err := h.checkZone(stored, restored); err != nil {
		return nil, err
	}
	warnings = h.describeAggregateChanges(stored, restored)
	// An id of one mapping can equal that of another event under the next, which would be dropped as a duplicate.
	if stored.ID != "" && stored.ID != h.ID {
		warnings = append(warnings, fmt.Sprintf("dedupe.id_mapping was `%s` and is now `%s`, so the %d stored ids are forgotten. "+
			"An event from before this start counts again if the input repeats it.", stored.ID, h.ID, restored.ForgetIDs()))
	}
	return warnings, nil
}
