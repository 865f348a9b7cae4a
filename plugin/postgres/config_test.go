package postgres

import (
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExampleLints(t *testing.T) {
	require.NoError(t, service.NewStreamBuilder().SetYAML("input: { generate: { mapping: root = 1 } }"+upsertExample))
}

func TestLint(t *testing.T) {
	for fields, want := range map[string]string{
		`driver: mysql, query: SELECT 1`: "mysql is not a valid option",
		`driver: postgres`:               "set query or queries",
		`driver: postgres, args_mapping: root = this, queries: [ { query: SELECT 1 } ]`: "args_mapping needs query",
	} {
		err := service.NewStreamBuilder().AddOutputYAML(`sql_raw: { dsn: "postgres://127.0.0.1/db", ` + fields + ` }`)
		require.ErrorContains(t, err, want)
	}
}

func TestUnlintedConfigIsStillChecked(t *testing.T) {
	for fields, want := range map[string]string{
		`driver: mysql, query: SELECT 1`:                `driver "mysql" is not supported: use postgres`,
		`driver: postgres`:                              "set query or queries",
		`driver: postgres, queries: [ { query: " " } ]`: "queries[0].query is empty",
	} {
		conf, err := outputSpec().ParseYAML(`{ dsn: "postgres://127.0.0.1/db", `+fields+` }`, nil)
		require.NoError(t, err)
		_, err = newOutput(conf, nil)
		require.EqualError(t, err, want)
	}
}

func TestMalformedDSNIsRefusedWithoutItsPassword(t *testing.T) {
	for dsn, want := range map[string]string{
		"": "dsn is empty",
		"postgres://app:hunter2@127.0.0.1:port/db":         "invalid port",
		"postgres://app:hunter2@127.0.0.1/db?sslmode=oops": "TLS",
		"postgres://app:hunter2%zz@127.0.0.1/db":           "URL",
		"postgres://app:hunter2":                           "invalid port",
		"postgres://app:x@hunter2@127.0.0.1/db":            "write @ as %40",
		"postgres://app:12/hunter2@127.0.0.1/db":           "/ as %2F",
		"jdbc:postgresql://app:hunter2@127.0.0.1/db?a=b":   "expected a postgres:// URL",
		"host=127.0.0.1 password = 'hunter2":               "keyword/value",
		"host=127.0.0.1 password=my hunter2 dbname=db":     "keyword",
	} {
		_, err := parseDSN(dsn)
		require.ErrorContains(t, err, want, dsn)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestWellFormedDSNKeepsItsPassword(t *testing.T) {
	for _, dsn := range []string{
		"postgres://app:p%40ss%2F%20word@127.0.0.1/db",
		"postgresql://127.0.0.1/db?user=app@corp&password=p@ss/%20word",
		"host=127.0.0.1 password='p@ss/ word' search_path=reports",
	} {
		conf, err := parseDSN(dsn)
		require.NoError(t, err, dsn)
		assert.Equal(t, "p@ss/ word", conf.ConnConfig.Password)
	}
}
