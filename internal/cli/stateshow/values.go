package stateshow

import (
	"encoding/json"
	"errors"
	"fmt"

	"example.com/tidemark/internal/engine"
)

// showValues has the windows printed with their aggregates, unless some would be wrong.
func (c *contents) showValues() error {
	if c.header.Query != "" {
		return errors.New("it is the state of an event_sql, and only an event_window has named aggregates: leave the flag out")
	}
	for _, aggregate := range c.header.Aggregates {
		if c.header.Format == 1 && (aggregate.Type == "top" || aggregate.Type == "quantile") {
			return fmt.Errorf("format 1 does not record the k or the quantile of %s: start the pipeline once with this release, which adds them", aggregate.Name)
		}
	}
	c.valueNames = c.config.Names
	return nil
}

// valuesOf has the JSON of each of valueNames.
func (c *contents) valuesOf(w window) (values []json.RawMessage) {
	if len(c.valueNames) == 0 {
		return nil
	}
	c.engine.Peek(w.source, w.OpenWindow, func(result *engine.Result) {
		for i := range c.valueNames {
			values = append(values, result.AppendValue(nil, i))
		}
	})
	return values
}
