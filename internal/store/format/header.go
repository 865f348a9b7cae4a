// Package format describes what a store holds: its format, the settings that
// shape it, and whose keys are whose.
//
//	"\x00…"  the header, and other notes of the store's owner
//	"o…"     the outbox
//	others   the engine
package format

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/sql"
	"example.com/tidemark/internal/store/wire"
	"example.com/tidemark/windowing"
)

// Format is the version that this build writes, and the newest that it reads.
//
// Format 2 adds facts that format 1 lacks, and entries that its reader would misread,
// such as a firing that is half done. It changes no entry of format 1, so the
// migration is to write a new header, which takes those facts from today's config.
const Format = 2

// The keys that are not the engine's.
const (
	NotePrefix = "\x00"
	HeaderKey  = NotePrefix + "format"
	// PausedBatchKey holds a batch that a long firing has interrupted, and PausedAtKey how many of its events are applied.
	PausedBatchKey = NotePrefix + "paused"
	PausedAtKey    = NotePrefix + "paused_at"
	OutboxPrefix   = "o"
)

// IsEngineKey reports whether an entry is for engine.Restore.
func IsEngineKey(key []byte) bool {
	return len(key) == 0 || key[0] != NotePrefix[0] && key[0] != OutboxPrefix[0]
}

// Header is the first entry of a store. It is stored as JSON.
type Header struct {
	Format         int         `json:"format"`
	ProcessingTime bool        `json:"processing_time,omitempty"`
	Window         Window      `json:"window"`
	Key            string      `json:"key_mapping,omitempty"`
	Source         string      `json:"source_mapping,omitempty"`
	Partitions     bool        `json:"partitions_from,omitempty"`
	PerSource      bool        `json:"per_source,omitempty"`
	Delta          bool        `json:"delta,omitempty"`
	Aggregates     []Aggregate `json:"aggregates"`
	Offset         string      `json:"offset_mapping,omitempty"`
	Partition      string      `json:"partition_mapping,omitempty"`
	ID             string      `json:"id_mapping,omitempty"`
	ZoneRules      zoneRules   `json:"zone_rules,omitempty"`
	// Query is the canonical form of an event_sql's script, and empty for an event_window.
	Query string `json:"query,omitempty"`

	// query is the one to run on this state. It is nil in a header that was decoded.
	query *sql.Query
}

// Window is the grid or the gap. Durations are in nanoseconds.
type Window struct {
	Type       windowing.Kind `json:"type"`
	Size       Period         `json:"size,omitzero"`
	Slide      Period         `json:"slide,omitzero"`
	Step       Period         `json:"step,omitzero"`
	SplitEvery Period         `json:"split_every,omitzero"`
	Gap        time.Duration  `json:"gap,omitempty"`
	Offset     time.Duration  `json:"offset,omitempty"`
	Timezone   string         `json:"timezone"`
}

// Period is windowing.Period, under stored names.
type Period struct {
	Duration time.Duration `json:"duration,omitempty"`
	Weeks    int           `json:"weeks,omitempty"`
	Months   int           `json:"months,omitempty"`
}

// NewHeader describes the state that a config makes.
func NewHeader(cfg *config.Config) *Header {
	w := &cfg.Engine.Windows
	h := &Header{
		Format: Format, ProcessingTime: cfg.Engine.ProcessingTime, PerSource: cfg.Engine.PerSource, Delta: w.Delta,
		Window: Window{w.Kind, Period(w.Size), Period(w.Slide), Period(w.Step), Period(w.SplitEvery), w.Gap, w.Offset, w.Zone.String()},
		Key:    textOf(cfg.Read.Key), Source: textOf(cfg.Read.Source), Partitions: cfg.PartitionsFrom != "",
		Offset: textOf(cfg.Read.Offset), Partition: textOf(cfg.Read.Partition), ID: textOf(cfg.Read.ID),
		ZoneRules: rulesOf(w.Zone),
	}
	for i, aggregate := range w.Aggregates {
		h.Aggregates = append(h.Aggregates, Aggregate{cfg.Engine.Names[i], aggregate.Type, aggregate.Quantile, aggregate.K})
	}
	if cfg.Query != nil {
		h.query, h.Query = cfg.Query, cfg.Query.Canonical
		h.Window.Timezone, h.ZoneRules = cfg.Query.Zone.String(), rulesOf(cfg.Query.Zone)
	}
	return h
}

// literalOrSpace matches what Bloblang reads byte for byte, which is a string or a comment, or else a run of spaces.
var literalOrSpace = regexp.MustCompile(`(?s)""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*\s*|\s+`)

// textOf ignores how a mapping is indented and broken into lines. It keeps the spaces
// within a string and the end of a comment, since either can change the mapping's value.
func textOf(mapping *config.Mapping) string {
	if mapping == nil {
		return ""
	}
	return literalOrSpace.ReplaceAllStringFunc(strings.TrimSpace(mapping.Text), func(match string) string {
		switch match[0] {
		case '"':
			return match
		case '#':
			return strings.TrimSpace(match) + "\n"
		}
		return " "
	})
}

// Encode gives the value for HeaderKey.
func (h *Header) Encode() []byte {
	value, _ := json.Marshal(h) // Plain fields cannot fail.
	return value
}

// DecodeHeader refuses a format that this build does not know.
func DecodeHeader(value []byte) (*Header, error) {
	var version struct{ Format int }
	if json.Unmarshal(value, &version) == nil && version.Format > Format {
		return nil, fmt.Errorf("it has the newer format %d, and this build reads up to %d: run the release that wrote it, or a later one", version.Format, Format)
	}
	var h Header
	if json.Unmarshal(value, &h) != nil || h.Format < 1 {
		return nil, fmt.Errorf("its header is unreadable: %w: restore a backup", wire.ErrDamaged)
	}
	return &h, nil
}

// EngineConfig is enough of a config to restore the state and look at it.
func (h *Header) EngineConfig() (engine.Config, error) {
	if h.Query != "" {
		return h.queryEngineConfig()
	}
	zone, err := time.LoadLocation(h.Window.Timezone)
	if err != nil {
		return engine.Config{}, fmt.Errorf("window.timezone: %w", err)
	}
	w := h.Window
	cfg := engine.Config{ProcessingTime: h.ProcessingTime, PerSource: h.PerSource, Windows: windowing.Config{
		Kind: w.Type, Size: windowing.Period(w.Size), Slide: windowing.Period(w.Slide), Step: windowing.Period(w.Step),
		SplitEvery: windowing.Period(w.SplitEvery), Gap: w.Gap, Offset: w.Offset, Zone: zone, Delta: h.Delta,
	}}
	for _, stored := range h.Aggregates {
		cfg.Names, cfg.Windows.Aggregates = append(cfg.Names, stored.Name), append(cfg.Windows.Aggregates, stored.forWindows())
	}
	return cfg, nil
}
