package config

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const twoTables = `CREATE TABLE a (n INT, t TIMESTAMP(3), WATERMARK FOR t AS t) WITH ('topic' = 'one;two');
CREATE TABLE b (n INT);
SELECT n FROM a UNION ALL SELECT n FROM b`

func queryField(script string) string { return "query: " + strconv.Quote(script) }

func parseQuery(config string) (*Config, error) {
	parsed, err := EventSQL.Spec(Buffer).ParseYAML(config, nil)
	if err != nil {
		return nil, err
	}
	return EventSQL.Parse(parsed, Buffer)
}

func TestAQueryIsRefusedOnceByLintAndByParse(t *testing.T) {
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterBatchBuffer("event_sql", EventSQL.Spec(Buffer),
		func(*service.ParsedConfig, *service.Resources) (service.BatchBuffer, error) {
			return nil, os.ErrInvalid
		}))
	sound := queryField(twoTables) + ", "
	for fields, problem := range map[string]string{
		"unarchive: lines":                                                     "there is no query",
		sound + "query_file: q.sql":                                            "both a query and a query_file",
		"query_file: nowhere.sql":                                              "query_file cannot be read",
		queryField(twoTables + " WHERE m > 1"):                                 "query at line 3, column 49",
		queryField(strings.Replace(twoTables, "one;two", "b", 1)):              `both have the topic "b"`,
		sound + "dedupe: {id_mapping: root = this.n, keep_for: 1h}":            "table b has none",
		sound + "table_mapping: root = @t, watermark: {partitions_from: in}":   "table_mapping means nothing",
		sound + "watermark: {advance_when_idle: true}":                         "needs watermark.idle_timeout",
		sound + "watermark: {partitions_from: in}, state: {kafka: {topic: s}}": "needs state.kafka.repartition_topic",
		queryField(strings.Replace(twoTables, " UNION ALL SELECT n FROM b", "", 1)) + ", dedupe: {id_mapping: root = this.n}": "needs dedupe.keep_for",
	} {
		lints, err := env.NewComponentConfigLinter().LintYAML("buffer", []byte("event_sql: {"+fields+"}"))
		require.NoError(t, err)
		found := 0
		for _, lint := range lints {
			found += strings.Count(lint.What, problem)
		}
		assert.Equal(t, 1, found, "%s: %v", problem, lints)
		_, err = parseQuery("{" + fields + "}")
		assert.ErrorContains(t, err, problem)
	}
}

func TestAQueryFileMayBeSavedAsUTF16(t *testing.T) {
	saved := []byte{0xff, 0xfe}
	for _, c := range []byte(strings.ReplaceAll(twoTables, "\n", "\r\n")) {
		saved = append(saved, c, 0)
	}
	path := filepath.Join(t.TempDir(), "query.sql")
	require.NoError(t, os.WriteFile(path, saved, 0o600))
	c, err := parseQuery("query_file: " + strconv.Quote(path))
	require.NoError(t, err)
	assert.Equal(t, []string{"one", "two"}, c.Engine.Tables[0].Topics)
	assert.Equal(t, []string{"b"}, c.Engine.Tables[1].Topics)
}
