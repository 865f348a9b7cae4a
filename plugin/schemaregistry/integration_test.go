//go:build integration && unix

package schemaregistry_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"example.com/tidemark/internal/testkit/connecttest"
	"example.com/tidemark/internal/testkit/kafkatest"
)

// writeWithJava returns each order as Apache's Avro library writes it, and then as Google's Protobuf does.
func writeWithJava(t *testing.T, orders ...string) (payloads []string) {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{"testdata", "imports"}})}
	files, err := compiler.Compile(t.Context(), "confluent/type/decimal.proto", "customer.proto", "google/protobuf/timestamp.proto", "order.proto")
	require.NoError(t, err)
	var set descriptorpb.FileDescriptorSet
	for _, file := range files {
		set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	}
	descriptors, err := proto.Marshal(&set)
	require.NoError(t, err)

	jars := t.TempDir()
	log, err := exec.Command("mvn", "--batch-mode", "--quiet", "--file", "testdata/pom.xml", "-DoutputDirectory="+jars,
		"org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies").CombinedOutput()
	require.NoError(t, err, string(log))
	java := exec.Command("java", append([]string{"-cp", filepath.Join(jars, "*"), "WriteOrders.java"}, orders...)...)
	java.Dir, java.Stdin, java.Stderr = "testdata", bytes.NewReader(descriptors), t.Output()
	lines, err := java.Output()
	require.NoError(t, err)
	for line := range strings.FieldsSeq(string(lines)) {
		payload, err := hex.DecodeString(line)
		require.NoError(t, err)
		payloads = append(payloads, string(payload))
	}
	return payloads
}

const pipeline = `
http: {enabled: false}
input:
  label: shop
  kafka_franz: {seed_brokers: [%q], topics: [orders], consumer_group: totals}
  processors:
    - schema_registry_decode: {url: %q, avro: {raw_unions: true, preserve_logical_types: true}}
buffer:
  event_window:
    timestamp_mapping: root = this.ts
    key_mapping: root = this.customer.id.string()
    window: {size: 1m}
    watermark: {max_out_of_orderness: 0s, partitions_from: shop}
    aggregates:
      - {name: count, type: count}
      - {name: total, type: sum, mapping: root = this.amount}
      - {name: last, type: last, mapping: root = this.ts}
    rejected:
      output:
        file: {path: rejected}
        processors: [{mapping: 'root = content().encode("base64")'}]
    output:
      file: {path: out}
      processors: [{mapping: 'root = "%%v %%v %%v %%v".format(this.key, this.count, this.total, this.last)'}]
output: {drop: {}}`

func TestRecordsOfTheJavaLibrariesReachTheWindowExact(t *testing.T) {
	registry := newRegistry(t)
	references := func(name, subject string) []sr.SchemaReference {
		return []sr.SchemaReference{{Name: name, Subject: subject, Version: 1}}
	}
	file := func(name string) string {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		require.NoError(t, err)
		return string(text)
	}
	registry.add("customer-avro", sr.Schema{Schema: file("customer.avsc")})
	registry.add("customer-proto", sr.Schema{Type: sr.TypeProtobuf, Schema: file("customer.proto")})
	const secondMessage = "\x02\x02"
	headers := []string{
		registry.add("order-avro", sr.Schema{Schema: file("order.avsc"), References: references("shop.Customer", "customer-avro")}),
		registry.add("order-proto", sr.Schema{Type: sr.TypeProtobuf, Schema: file("order.proto"), References: references("customer.proto", "customer-proto")}) + secondMessage,
	}
	// As doubles, the two customers would be one, and the cents would be lost.
	records := writeWithJava(t,
		"9007199254740992,12345678901234567890.01,2026-01-01T00:00:01Z",
		"9007199254740993,-0.10,2026-01-01T00:00:59.999999Z",
		"1,1.00,2026-01-01T00:01:00Z")
	for i := range records {
		records[i] = headers[i%2] + records[i]
	}
	cutShort := records[0][:len(records[0])-3]

	broker := kafkatest.Start(t)
	broker.CreateTopic(t, "orders", 1, nil)
	broker.Produce(t, kafkatest.Records("orders", 0, append([]string{cutShort}, records...)...)...)
	registry.failNext(3, http.StatusServiceUnavailable)

	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, "config.yaml"), fmt.Appendf(nil, pipeline, broker.Addr, registry.URL()), 0o600))
	connect := exec.CommandContext(t.Context(), connecttest.Binary(t), "run", "config.yaml")
	connect.Dir, connect.Stderr = directory, t.Output()
	require.NoError(t, connect.Start())
	t.Cleanup(func() { _ = connect.Wait() }) // The end of the test has killed it.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		out, err := os.ReadFile(filepath.Join(directory, "out"))
		require.NoError(c, err)
		rejected, err := os.ReadFile(filepath.Join(directory, "rejected"))
		require.NoError(c, err)
		assert.Equal(c, base64.StdEncoding.EncodeToString([]byte(cutShort))+"\n", string(rejected))
		assert.ElementsMatch(c, []string{
			"9007199254740992 2 24691357802469135780.02 2026-01-01T00:00:01Z",
			"9007199254740993 2 -0.20 2026-01-01T00:00:59.999999Z",
		}, strings.Split(strings.TrimSpace(string(out)), "\n"))
	}, 2*time.Minute, 50*time.Millisecond)
}
