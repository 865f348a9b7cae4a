package stateshow

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

type summaryJSON struct {
	Format      int               `json:"format"`
	Settings    map[string]string `json:"settings"`
	Watermark   *string           `json:"watermark"`
	ReplayFrom  *string           `json:"replay_from"`
	Undelivered undeliveredJSON   `json:"undelivered"`
	queryJSON
}

type undeliveredJSON struct {
	Results  int `json:"results"`
	Late     int `json:"late"`
	Rejected int `json:"rejected"`
}

type sourceJSON struct {
	Source    json.RawMessage `json:"source,omitempty"`
	Newest    *string         `json:"newest"`
	Watermark *string         `json:"watermark"`
}

type windowJSON struct {
	ID     string          `json:"window_id"`
	Start  string          `json:"window_start"`
	End    string          `json:"window_end"`
	Key    json.RawMessage `json:"key,omitempty"`
	Source json.RawMessage `json:"source,omitempty"`
	Events int64           `json:"events"`
	Fired  bool            `json:"fired"`
	// Values is there with --values.
	Values map[string]json.RawMessage `json:"values,omitempty"`
}

// writeJSON writes one object, with a line for each source and window, so that it is never in memory whole.
func (c *contents) writeJSON(out *bufio.Writer) error {
	summary := summaryJSON{
		Format: c.header.Format, Settings: map[string]string{}, Watermark: c.timeOrNull(c.engine.Gauges().Watermark),
		Undelivered: undeliveredJSON{c.undelivered[emit.Result], c.undelivered[emit.Late], c.undelivered[emit.Rejected]},
		ReplayFrom:  c.timeOrNull(c.replayFrom()), queryJSON: c.query(),
	}
	for _, setting := range c.header.Settings() {
		if setting.Value != "" {
			summary.Settings[setting.Field] = setting.Value
		}
	}
	text, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	_, _ = out.WriteString(printable.Escape(string(text[:len(text)-1]))) // The lists go before the last brace.

	err = writeList(out, "sources", c.slowestSources(), func(s watermark.Source) sourceJSON {
		return sourceJSON{json.RawMessage(s.Name), c.timeOrNull(s.Newest), c.timeOrNull(s.Watermark)}
	})
	if err != nil {
		return err
	}
	windows, _ := c.oldestWindows(math.MaxInt)
	encoder := emit.NewEncoder(&c.config)
	err = writeList(out, "windows", windows, func(w window) windowJSON {
		id := encoder.AppendID(nil, &engine.Result{Result: &windowing.Result{Window: w.Window, Key: w.Key}, Source: w.source})
		values := map[string]json.RawMessage{}
		for i, value := range c.valuesOf(w) {
			values[c.valueNames[i]] = value
		}
		return windowJSON{string(id), c.formatTime(w.Start), c.formatTime(w.End), json.RawMessage(w.Key), json.RawMessage(w.source), w.Events, w.Fired, values}
	})
	_, _ = out.WriteString("}\n")
	return err
}

// writeList leaves errors of out to its Flush.
func writeList[Item, Form any](out *bufio.Writer, name string, items []Item, form func(Item) Form) error {
	_, _ = fmt.Fprintf(out, ",\n%q:[", name)
	separator := "\n"
	for _, item := range items {
		text, err := json.Marshal(form(item))
		if err != nil {
			return err
		}
		_, _ = out.WriteString(separator + printable.Escape(string(text)))
		separator = ",\n"
	}
	return out.WriteByte(']')
}

func (c *contents) timeOrNull(t int64) *string {
	if t == watermark.None {
		return nil
	}
	return new(c.formatTime(t))
}
