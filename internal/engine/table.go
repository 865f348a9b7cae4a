package engine

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/tidemark/watermark"
)

// Table is one stream of events that a query reads. Each has its own watermark and ids.
type Table struct {
	Name string
	// Topics are the Kafka topics that feed it.
	Topics []string
	// Delay replaces Config.Watermark.Delay.
	Delay time.Duration
	// Untimed marks a table whose rows have no event time, and so no watermark.
	Untimed bool
	// LateBehindWatermark makes a row late if its time is before the table's watermark.
	// Otherwise the operators decide.
	LateBehindWatermark bool
}

// TableOfTopic is the index of the table that a Kafka topic feeds. An only table takes every topic.
func (c *Config) TableOfTopic(topic string) (index int, found bool) {
	for i := range c.Tables {
		if slices.Contains(c.Tables[i].Topics, topic) {
			return i, true
		}
	}
	return 0, len(c.Tables) <= 1
}

// tableOfPartition takes a source such as "orders/2", with its quotes.
func (c *Config) tableOfPartition(source []byte) (index int, found bool) {
	topic, _, _ := strings.Cut(strings.Trim(string(source), `"`), "/")
	return c.TableOfTopic(topic)
}

// tablePolicy is what all shards share of a table.
type tablePolicy struct {
	Table
	watermark watermark.Config
}

func (c *Config) tablePolicies() []tablePolicy {
	if len(c.Tables) == 0 {
		return []tablePolicy{{watermark: c.trackerConfig()}}
	}
	policies := make([]tablePolicy, len(c.Tables))
	for i, table := range c.Tables {
		policies[i] = tablePolicy{table, c.trackerConfig()}
		policies[i].watermark.Delay = table.Delay
	}
	return policies
}

// table is a shard's view of a Table.
type table struct {
	*tablePolicy
	tracker *watermark.Tracker
	ids     seenIDs
	// rows counts the rows that a query was given, to order those of equal time.
	rows, storedRows int64
}

// isBehind reports a row that is late by its table's rule.
func (t *table) isBehind(event *Event) bool {
	return t.LateBehindWatermark && event.Time < t.tracker.Watermark()
}

// lowestWatermark is watermark.None until every table with event times has one.
func (s *shard) lowestWatermark() int64 {
	lowest, timed := int64(math.MaxInt64), false
	for i := range s.tables {
		if t := &s.tables[i]; !t.Untimed {
			lowest, timed = min(lowest, t.tracker.Watermark()), true
		}
	}
	if !timed {
		return watermark.None
	}
	return lowest
}

// raiseIdleTables does among tables what a tracker does among sources: an idle
// one follows the slowest that is not, or the fastest if all are idle.
func (s *shard) raiseIdleTables() {
	slowest, fastest := int64(math.MaxInt64), int64(watermark.None)
	for i := range s.tables {
		t := &s.tables[i]
		fastest = max(fastest, t.tracker.Watermark())
		if !s.isIdle(t) {
			slowest = min(slowest, t.tracker.Watermark())
		}
	}
	for i := range s.tables {
		if t := &s.tables[i]; s.isIdle(t) {
			t.tracker.Raise(min(slowest, fastest))
		}
	}
}

func (s *shard) isIdle(t *table) bool {
	if sources, idle := t.tracker.Count(); sources > 0 {
		return idle == sources
	}
	return s.waited() >= t.watermark.IdleTimeout
}

// waited is the time since any table first spoke, so that a quiet start writes no table off.
func (s *shard) waited() (longest time.Duration) {
	for i := range s.tables {
		if sources, _ := s.tables[i].tracker.Count(); sources > 0 {
			longest = max(longest, s.tables[i].tracker.Waited())
		}
	}
	return longest
}

// sourceName tells apart the sources of several tables. Both names are canonical JSON.
func (e *Engine) sourceName(t *table, source string) string {
	if len(e.tables) == 1 || e.config.SourcesArePartitions {
		return source
	}
	name := t.Name
	if source != "" {
		name += "/" + strings.Trim(source, `"`)
	}
	quoted, _ := json.Marshal(name) // A string cannot fail.
	return string(quoted)
}
