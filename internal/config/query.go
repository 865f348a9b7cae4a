package config

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/sql"
)

// queryConfig reads every field of an event_sql, then checks how they combine.
func (f *fields) queryConfig(mounting Mounting) *Config {
	c := &Config{}
	f.readShared(c)
	c.Read.Table = f.mapping("table_mapping")
	c.Read.TimestampFormat, c.Read.TimestampZone = autoFormat, time.UTC
	c.Engine.SourcesArePartitions = c.PartitionsFrom != ""
	if query := f.readQuery(); query != nil {
		c.SetQuery(query)
	}
	switch inline, inFile := strings.TrimSpace(f.text("query")) != "", f.text("query_file") != ""; {
	case inline && inFile:
		f.refuse("there is both a query and a query_file: remove one of them")
	case !inline && !inFile:
		f.refuse("there is no query: set query to a SQL script, or query_file to its path")
	}
	if len(f.problems) == 0 {
		f.check(slices.Concat(tableRules(c), idleRules(c), sourceRules(c), dedupeRules(c), f.deliveryRules(c, mounting)))
	}
	return c
}

// readQuery returns nil if there is none, or it is wrong.
func (f *fields) readQuery() *sql.Query {
	field, text := "query", f.text("query")
	if path := f.text("query_file"); path != "" && text == "" {
		var err error
		field = "query_file " + path
		text, err = ReadScript(path)
		if err != nil {
			f.refuse("query_file cannot be read: %v", err)
			return nil
		}
	} else if strings.TrimSpace(text) == "" {
		return nil
	}
	query, err := sql.Compile(text)
	if err != nil {
		f.refuse("%s at %v", field, err)
	}
	return query
}

// ReadScript reads no more of a file than it takes for sql.Compile to refuse one that is too long.
func ReadScript(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), sql.MaxScriptBytes+1))
	return string(text), err
}

// SetQuery makes the config run a query.
func (c *Config) SetQuery(query *sql.Query) {
	c.Query, c.Engine.Tables = query, nil
	// A query with no state passes on rows that are behind the watermark, so it can promise nothing.
	c.Engine.BoundsRowTime = query.TimeColumn >= 0 && query.HasState
	limits := sql.Limits{MaxCells: c.Engine.Windows.MaxCells, MaxValues: c.Engine.Windows.MaxValues}
	c.Engine.Operators = func() (operator.Plan, error) { return query.Plan(limits), nil }
	shared := sync.OnceValue(func() operator.Plan { return query.Plan(limits) })
	c.NewPrefix = func(table int) *operator.Prefix { return operator.NewPrefix(shared(), table) }
	for _, table := range query.Tables {
		topics := []string{table.Name}
		if listed := table.Options["topic"]; listed != "" {
			topics = strings.Split(listed, ";")
		}
		c.Engine.Tables = append(c.Engine.Tables, engine.Table{
			Name: table.Name, Topics: topics, Delay: table.Delay,
			Untimed: table.TimeColumn < 0, LateBehindWatermark: table.LateBehindWatermark,
		})
	}
}

func tableRules(c *Config) []rule {
	rules := []rule{
		{
			c.Read.Table != nil && c.PartitionsFrom != "",
			"table_mapping means nothing with watermark.partitions_from, where a message's topic decides its table: remove it, and give each table a 'topic' option",
		},
		{
			c.Read.ID != nil && c.Engine.KeepIDsFor == 0,
			"dedupe.id_mapping needs dedupe.keep_for, which says how long an id is kept, in event time: set it, such as 1h",
		},
	}
	if _, err := c.Query.PartitionKey(); err != nil {
		rules = append(rules, rule{
			c.RepartitionTopic != "",
			fmt.Sprintf("state.kafka.repartition_topic needs one key for all of the query's operators with state, but %v: "+
				"move that step to a second job that reads this one's results, or run one process with state.directory", err),
		})
	}
	for i, table := range c.Engine.Tables {
		rules = append(rules, rule{
			c.Read.ID != nil && table.Untimed,
			fmt.Sprintf("dedupe.id_mapping needs event time to let ids go, and table %s has none: give it a WATERMARK clause", table.Name),
		})
		for _, topic := range table.Topics {
			first, _ := c.Engine.TableOfTopic(topic)
			rules = append(rules, rule{
				c.Read.Table == nil && first != i,
				fmt.Sprintf("tables %s and %s both have the topic %q, and a message belongs to one table: declare one table for it, and make the other a view; or set table_mapping",
					c.Engine.Tables[first].Name, table.Name, topic),
			})
		}
	}
	return rules
}
