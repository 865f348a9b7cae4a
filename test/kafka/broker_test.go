//go:build integration

package kafka_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/tidemark/internal/testkit/kafkatest"
	"example.com/tidemark/internal/testkit/postgrestest"
)

func TestOnBroker(t *testing.T) {
	secure := "127.0.0.1:" + kafkatest.FreePort(t)
	broker := kafkatest.Start(t,
		"log.cleaner.backoff.ms=200",
		"listeners=PLAINTEXT://127.0.0.1:${port},CONTROLLER://127.0.0.1:${controller_port},SECURE://"+secure,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_PLAINTEXT",
		"listener.name.secure.sasl.enabled.mechanisms=PLAIN",
		`listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_user="right" user_job="right";`,
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS;User:user",
	)
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) { scenario(t, broker.Cluster) })
	}
	t.Run("taxi trips in a database that restarts", func(t *testing.T) { taxisInADatabaseThatRestarts(t, broker.Cluster) })
	t.Run("sessions in a database", func(t *testing.T) { sessionsInADatabase(t, broker.Cluster) })
	t.Run("keys that the database refuses", func(t *testing.T) { keysThatTheDatabaseRefuses(t, broker.Cluster) })
	t.Run("the changelog stays small", func(t *testing.T) { changelogStaysSmall(t, broker.Cluster) })
	t.Run("wrong credentials are named", func(t *testing.T) {
		s := newSite(t, broker.Cluster, 1)
		s.Produce(t, s.spread(newFleet().trips(10), 1)...)
		login := func(password string) *process {
			return s.start(t, "first_stage", loginAs(secure, "user", password)...)
		}
		login("wrong").awaitLog(t, "sasl: the broker refused the username or password")
		login("right").awaitMetric(t, events("counted"), 10)
	})
	t.Run("the manual's permissions are enough", func(t *testing.T) { permissionsAreEnough(t, broker.Cluster, secure) })
	t.Run("an outage makes no partition idle", func(t *testing.T) { outageMakesNoPartitionIdle(t, broker) })
}

func loginAs(address, user, password string) []string {
	return []string{input + "seed_brokers.0=" + address, input + "sasl.-.mechanism=PLAIN", input + "sasl.0.username=" + user, input + "sasl.0.password=" + password}
}

func permissionsAreEnough(t *testing.T, cluster kafkatest.Cluster, secure string) {
	s, f := newSite(t, cluster, 2, "-revenue"), newFleet()
	group, keys := s.topic+"-revenue", s.topic+"-by-color"
	allow := func(resources *kadm.ACLBuilder, pattern kadm.ACLPattern, operations ...kadm.ACLOperation) {
		created, err := s.Admin(t).CreateACLs(t.Context(), resources.Allow("User:job").ResourcePatternType(pattern).Operations(operations...))
		require.NoError(t, err)
		for _, acl := range created {
			require.NoError(t, acl.Err)
		}
	}
	allow(kadm.NewACLs().Topics(s.topic).Groups(group), kadm.ACLPatternLiteral, kadm.OpRead)
	allow(kadm.NewACLs().Topics(group+"-state", keys), kadm.ACLPatternLiteral, kadm.OpRead, kadm.OpWrite, kadm.OpDescribeConfigs, kadm.OpCreate)
	allow(kadm.NewACLs().Topics(keys), kadm.ACLPatternLiteral, kadm.OpDelete)
	allow(kadm.NewACLs().TransactionalIDs(group+"/"), kadm.ACLPatternPrefixed, kadm.OpWrite)

	settings := append(loginAs(secure, "job", "right"), quickGroup...)
	processes := []*process{s.start(t, "scale_out", settings...), s.start(t, "scale_out", settings...)}
	s.awaitMembers(t, group, 2)
	s.Produce(t, s.spread(f.trips(2000), 2)...)
	s.closeWindows(t, 2)
	s.awaitReport(t, "-revenue", latestTotals, f.want)
	s.awaitTrimmed(t, keys)
	for _, p := range processes {
		assert.NotContains(t, p.stop(t), "AUTHORIZATION_FAILED")
	}
}

func (s *site) withDatabase(t *testing.T) *postgrestest.Server {
	database := postgrestest.New(t)
	s.env = append(s.env, "POSTGRES_DSN="+database.DSN())
	return database
}

func tableOf(t require.TestingT, database *postgrestest.Server) report {
	rows, err := database.Query(`SELECT extract(epoch FROM window_start)::bigint, color, trips, revenue, tips FROM hourly_revenue WHERE color <> '` + lastColor + `'`)
	require.NoError(t, err)
	got := report{}
	for _, row := range rows {
		start, startErr := strconv.ParseInt(row[0], 10, 64)
		trips, tripsErr := strconv.ParseInt(row[2], 10, 64)
		require.True(t, startErr == nil && tripsErr == nil, row)
		got.add(time.Unix(start, 0), row[1], totals{trips, cents(t, json.Number(row[3])), cents(t, json.Number(row[4]))})
	}
	return got
}

func awaitTable(t *testing.T, database *postgrestest.Server, want report) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		got := tableOf(c, database)
		assert.True(c, assert.ObjectsAreEqual(want, got), difference(want, got))
	}, patience, 4*glance)
}

// The example's short delay makes many of the rows corrections.
func taxisInADatabaseThatRestarts(t *testing.T, cluster kafkatest.Cluster) {
	s := newSite(t, cluster, 6)
	database := s.withDatabase(t)
	trips, want := taxiTrips(t)
	records := s.spread(trips, 6)
	s.Produce(t, records[:len(records)/2]...)
	p := s.start(t, "topic_to_postgres", input+"checkpoint_limit=100")
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NotEmpty(c, tableOf(c, database)) }, patience, glance)

	database.Crash()
	s.Produce(t, records[len(records)/2:]...)
	s.closeWindows(t, 6)
	p.awaitLog(t, "level=error")
	database.Start()
	awaitTable(t, database, want)
	assert.Contains(t, p.stop(t), "late=0 rejected=0")
}

func sessionsInADatabase(t *testing.T, cluster kafkatest.Cluster) {
	s := newSite(t, cluster, 1)
	database := s.withDatabase(t)
	trip := func(minute int, color string) []byte {
		return tripJSON(time.Date(2019, 1, 1, 0, minute, 0, 0, time.UTC), color, totals{1, 1050, 100})
	}
	s.Produce(t, s.spread([][]byte{trip(0, "green"), trip(20, "green"), trip(120, lastColor)}, 1)...)
	s.startYAML(t, replaceInExample(t, "topic_to_postgres", "{ size: 1h }", "{ type: session, gap: 15m }"))
	awaitRows := func(want ...[]string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			rows, err := database.Query(`SELECT trips, revenue FROM hourly_revenue`)
			require.NoError(c, err)
			assert.Equal(c, want, rows)
		}, patience, glance)
	}
	awaitRows([]string{"1", "10.50"}, []string{"1", "10.50"})
	s.Produce(t, s.spread([][]byte{trip(10, "green")}, 1)...)
	awaitRows([]string{"3", "31.50"})
}

// One key holds a character that text cannot, and one is too long for the table's index.
func keysThatTheDatabaseRefuses(t *testing.T, cluster kafkatest.Cluster) {
	s, want := newSite(t, cluster, 1), report{}
	database := s.withDatabase(t)
	long := ""
	for len(long) < 3000 {
		long += rand.Text()
	}
	for _, color := range []string{`a\u0000b`, long} {
		s.Produce(t, kafkatest.Records(s.topic, 0, `{"pickup_at":"2019-01-01T00:30:00Z","color":"`+color+`","total_amount":1,"tip_amount":0}`)...)
	}
	goodHours := func(from, to int) {
		for hour := from; hour < to; hour++ {
			want.add(time.Date(2019, 1, 1, hour, 0, 0, 0, time.UTC), "green", totals{trips: 2})
			s.send(t, s.topic, 2, hour)
		}
		s.Produce(t, s.spread([][]byte{tripJSON(time.Date(2019, 1, 1, to, 10, 0, 0, time.UTC), lastColor, totals{})}, 1)...)
		awaitTable(t, database, want)
	}
	p := s.start(t, "topic_to_postgres")
	p.awaitLog(t, "Assigned partitions")
	goodHours(0, 9)
	p.awaitLog(t, "undeliverable.output")
	p.stop(t)

	kept := filepath.Join(t.TempDir(), "undeliverable")
	s.start(t, "topic_to_postgres", window+"undeliverable.output.file.path="+kept)
	goodHours(9, 11)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		text, _ := os.ReadFile(kept)
		assert.Contains(c, string(text), `a\u0000b`)
		assert.Contains(c, string(text), long)
		assert.NotContains(c, string(text), `"green"`)
	}, patience, glance)
}

func changelogStaysSmall(t *testing.T, cluster kafkatest.Cluster) {
	s, f := newSite(t, cluster, 2, "-deltas"), newFleet()
	p := s.start(t, "first_stage", input+"checkpoint_limit=200")
	const trips = 100_000
	s.Produce(t, s.spread(f.trips(trips), 2)...)
	p.awaitMetric(t, events("counted"), trips)
	// A window has a cell, and a record once it has fired. A partition has a few entries besides.
	limit := 2*p.metric("event_window_open_windows") + 2*10
	written := len(s.Consume(t, s.topic+"-state"))
	require.Greater(t, written, 20*limit)

	// The topic's own settings would take an hour to show this.
	var haste []kadm.AlterConfig
	for name, value := range map[string]string{"segment.ms": "100", "delete.retention.ms": "1", "min.cleanable.dirty.ratio": "0"} {
		haste = append(haste, kadm.AlterConfig{Name: name, Value: &value})
	}
	altered, err := kadm.NewClient(s.Client(t)).AlterTopicConfigs(t.Context(), haste, s.topic+"-state")
	require.NoError(t, err)
	require.NoError(t, altered[0].Err)
	left := written
	require.Eventually(t, func() bool {
		s.Produce(t, s.spread(f.trips(2), 2)...) // A segment is rolled only by a write.
		left = len(s.Consume(t, s.topic+"-state"))
		return left <= limit
	}, patience, 10*glance)
	t.Logf("%d records written, %d left after compaction, for %d open windows", written, left, p.metric("event_window_open_windows"))

	p.stop(t)
	s.closeWindows(t, 2)
	s.start(t, "first_stage")
	s.awaitReport(t, "-deltas", sumOfDeltas, f.want)
}

// Partition 1 is hours behind when the broker goes. Were it taken for idle, its later trips would be late.
func outageMakesNoPartitionIdle(t *testing.T, broker *kafkatest.Broker) {
	const idleTimeout = 8 * time.Second
	s, want := newSite(t, broker.Cluster, 2, "-hourly", "-late"), report{}
	send := func(partition int32, hour int) {
		at := time.Date(2019, 1, 1, hour, 30, 0, 0, time.UTC)
		want.add(at, "green", totals{trips: 1})
		s.Produce(t, kafkatest.Records(s.topic, partition, string(tripJSON(at, "green", totals{})))...)
	}
	send(0, 9)
	send(1, 1)
	p := s.start(t, "topic_to_topic", fmt.Sprint(window, "watermark.idle_timeout=", idleTimeout))
	p.awaitMetric(t, events("counted"), 2)

	broker.Kill()
	require.Never(t, func() bool { return p.metric("event_window_idle_sources") > 0 }, idleTimeout+2*time.Second, 4*glance)
	broker.Restart(t)
	send(1, 2)
	s.closeWindows(t, 2)
	s.awaitReport(t, "-hourly", latestTotals, want)
	assert.Contains(t, p.stop(t), "late=0")
}

func replaceInExample(t *testing.T, name, old, replacement string) string {
	text, err := os.ReadFile(example(t, name))
	require.NoError(t, err)
	require.Contains(t, string(text), old)
	return strings.Replace(string(text), old, replacement, 1)
}
