// Package postgres registers the sql_raw output, which writes to PostgreSQL.
// It is imported apart from the event_window plugin because Redpanda Connect
// has an output of the same name.
package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

const (
	fieldDriver        = "driver"
	fieldDSN           = "dsn"
	fieldQuery         = "query"
	fieldArgsMapping   = "args_mapping"
	fieldQueries       = "queries"
	fieldInitStatement = "init_statement"
	fieldBatching      = "batching"
)

func init() {
	service.MustRegisterBatchOutput("sql_raw", outputSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			policy, policyErr := conf.FieldBatchPolicy(fieldBatching)
			maxInFlight, maxInFlightErr := conf.FieldMaxInFlight()
			out, err := newOutput(conf, res.Logger())
			return out, policy, maxInFlight, errors.Join(policyErr, maxInFlightErr, err)
		})
}

const description = `
A batch is one transaction, and its messages run in order: if one fails, none is written. When the connection is lost,
the output reconnects and sends the batch again. A commit whose answer was lost is thus repeated, so prefer upserts.
With several hosts in the ~dsn~, it writes to the one that takes writes. It works behind PgBouncer in transaction mode.

Values travel as parameters, never as SQL. Each is converted for the type that PostgreSQL expects in its place:

- Null, or a missing field, is NULL.
- A number keeps every digit of the message. Bloblang arithmetic works in floating point, so do sums in SQL.
- A string is read as PostgreSQL reads that type, so RFC 3339 suits ~timestamptz~ and ~"12.50"~ suits ~numeric~.
- A list is an array where one is expected, such as ~text[]~. Elsewhere lists and objects are JSON.
- For ~json~ and ~jsonb~, bytes (from ~content()~ or ~format_json()~) are JSON already, and so is a string that holds a
  JSON object, list or quoted string. Any other string becomes a JSON string.`

const upsertExample = `
output:
  sql_raw:
    driver: postgres
    dsn: ${POSTGRES_DSN:postgres://localhost/shop}
    init_statement: |
      CREATE TABLE IF NOT EXISTS revenue (
        window_id text PRIMARY KEY, window_start timestamptz, key jsonb, revenue numeric, revision bigint
      )
    query: |
      WITH replaced AS (DELETE FROM revenue WHERE window_id = ANY($6))
      INSERT INTO revenue VALUES ($1, $2, $3, $4, $5)
      ON CONFLICT (window_id) DO UPDATE SET revenue = excluded.revenue, revision = excluded.revision
      WHERE excluded.revision > revenue.revision
    args_mapping: root = [ this.window_id, this.window_start, this.key, this.revenue, this.revision, this.replaces ]
`

func outputSpec() *service.ConfigSpec {
	query := func() *service.ConfigField {
		return service.NewStringField(fieldQuery).
			Description("One SQL statement, run for each message, with `$1`, `$2` and so on for its values.").
			Example("INSERT INTO orders (id, amount) VALUES ($1, $2)")
	}
	argsMapping := func() *service.ConfigField {
		return service.NewBloblangField(fieldArgsMapping).
			Description("Gives a list with one value for each parameter of `query`.").
			Example("root = [ this.id, this.amount ]").
			Optional()
	}
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Runs SQL statements on PostgreSQL for each message.").
		Description(strings.ReplaceAll(description, "~", "`")).
		Fields(
			service.NewStringEnumField(fieldDriver, "postgres", "pgx").
				Description("Both names mean PostgreSQL."),
			service.NewStringField(fieldDSN).
				Description("A PostgreSQL connection string, as a URL or as `keyword=value` pairs.").
				Example("postgres://user:password@localhost:5432/shop?sslmode=verify-full").
				Secret(),
			query().Optional(),
			argsMapping(),
			service.NewObjectListField(fieldQueries, query(), argsMapping()).
				Description("Statements to run in order for each message, after `query` if that is set too.").
				Optional(),
			service.NewStringField(fieldInitStatement).
				Description("SQL to run each time the output starts, so write `IF NOT EXISTS`. "+
					"It may hold several statements. Nothing is written until it succeeds.").
				Optional(),
			service.NewOutputMaxInFlightField().
				Description("How many transactions may run at once. Above 1, batches can commit out of order, "+
					"and `pool_max_conns` in the `dsn` caps the connections.").
				Default(1),
			service.NewBatchPolicyField(fieldBatching),
		).
		LintRule(`root = match {
  this.query.or("") == "" && this.queries.or([]).length() == 0 => [ "set query or queries" ]
  this.query.or("") == "" && this.args_mapping.or("") != "" => [ "args_mapping needs query: move it into an item of queries" ]
}`).
		Example("Keep the latest result of each window",
			"Upserts `event_window` results by revision, and deletes the sessions that a result replaces.", upsertExample)
}

func parseStatements(conf *service.ParsedConfig) ([]statement, error) {
	var statements []statement
	if conf.Contains(fieldQuery) {
		s, err := parseStatement(conf, "")
		if err != nil {
			return nil, err
		}
		statements = append(statements, s)
	}
	if conf.Contains(fieldQueries) {
		items, err := conf.FieldObjectList(fieldQueries)
		if err != nil {
			return nil, err
		}
		for i, item := range items {
			s, err := parseStatement(item, fmt.Sprintf("%s[%d].", fieldQueries, i))
			if err != nil {
				return nil, err
			}
			statements = append(statements, s)
		}
	}
	if len(statements) == 0 {
		return nil, errors.New("set query or queries")
	}
	return statements, nil
}

func parseStatement(conf *service.ParsedConfig, pathPrefix string) (statement, error) {
	s := statement{queryField: pathPrefix + fieldQuery, argsField: pathPrefix + fieldArgsMapping}
	var err error
	s.sql, err = conf.FieldString(fieldQuery)
	if err != nil {
		return statement{}, err
	}
	if strings.TrimSpace(s.sql) == "" {
		return statement{}, fmt.Errorf("%s is empty", s.queryField)
	}
	if conf.Contains(fieldArgsMapping) {
		s.args, err = conf.FieldBloblang(fieldArgsMapping)
		if err != nil {
			return statement{}, fmt.Errorf("%s: %w", s.argsField, err)
		}
	}
	return s, nil
}
