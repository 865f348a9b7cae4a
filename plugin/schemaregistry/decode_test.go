package schemaregistry_test

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// long is Avro's encoding of an integer.
func long(value int64) string { return string(binary.AppendVarint(nil, value)) }

func logical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

func TestAvroValues(t *testing.T) {
	const (
		asText   = "avro: {preserve_logical_types: true}"
		decimal  = `{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}`
		debezium = `{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}`
	)
	for _, c := range []struct{ fields, schema, payload, want string }{
		{"", `"long"`, long(1<<53 + 1), `9007199254740993`},
		{"", `"string"`, long(4) + "<é>", `"<é>"`},
		{"", `"bytes"`, long(2) + "a\xff", `"aÿ"`},
		{"", `"float"`, "\xcd\xcc\xcc\x3d", `0.1`},
		{"", `"double"`, "\x00\x00\x00\x00\x00\x00\xf0\xff", `"-Infinity"`},
		{"", `{"type":"array","items":{"type":"map","values":"float"}}`, long(1) + long(1) + long(1) + "a\x00\x00\xc0\x7f\x00\x00", `[{"a":"NaN"}]`},
		{"", `{"type":"array","items":"int"}`, long(0), `[]`},
		{"", `["null","string"]`, long(1) + long(1) + "a", `{"string":"a"}`},
		{"", `["null","string"]`, long(0), `null`},
		{"avro_raw_json: true", `["null","string"]`, long(1) + long(1) + "a", `"a"`},
		{"avro_raw_json: true, avro: {raw_unions: false}", `["null","long"]`, long(1) + long(7), `{"long":7}`},
		{"", decimal, long(9) + "\x01\x00\x00\x00\x00\x00\x00\x00\x04", `184467440737095516.20`},
		{"avro: {raw_unions: true}", `["null",` + decimal + `]`, long(1) + long(1) + "\xff", `-0.01`},
		{"", `{"type":"fixed","name":"f","size":2,"logicalType":"decimal","precision":4,"scale":1}`, "\x00\x7b", `12.3`},
		{"", logical("bytes", "big-decimal"), long(3) + long(1) + "\x7b" + long(2), `1.23`},
		{"", `{"type":"fixed","name":"f","size":16,"logicalType":"uuid"}`, "0123456789abcdef", `"30313233-3435-3637-3839-616263646566"`},
		{"", logical("long", "timestamp-millis"), long(1767225600123), `1767225600123`},
		{asText, logical("long", "timestamp-millis"), long(-1), `"1969-12-31T23:59:59.999Z"`},
		{asText, logical("long", "timestamp-nanos"), long(1767225600000000001), `"2026-01-01T00:00:00.000000001Z"`},
		{asText, logical("long", "local-timestamp-micros"), long(1), `"1970-01-01T00:00:00.000001"`},
		{asText, logical("int", "date"), long(-1), `"1969-12-31"`},
		{asText, logical("int", "time-millis"), long(3_600_500), `"01:00:00.5"`},
		{asText, debezium, long(1), `1`},
		{"avro: {preserve_logical_types: true, translate_kafka_connect_types: true}", debezium, long(1), `"1970-01-01T00:00:00.000001Z"`},
		{`avro: {preserve_logical_types: true, mapping: 'root = this.merge({"logicalType": "date"})'}`, `{"type":"int"}`, long(1), `"1970-01-02"`},
	} {
		registry := newRegistry(t)
		assert.Equal(t, c.want, registry.json(c.fields, registry.add("s", sr.Schema{Schema: c.schema})+c.payload), c.schema)
	}
}

// refer makes references to first versions, each named as its subject.
func refer(subjects ...string) (references []sr.SchemaReference) {
	for _, subject := range subjects {
		references = append(references, sr.SchemaReference{Name: subject, Subject: subject, Version: 1})
	}
	return references
}

func TestAvroReferencesThatShareOne(t *testing.T) {
	registry := newRegistry(t)
	registry.add("Money", sr.Schema{Schema: `{"type":"record","name":"Money","fields":[{"name":"v","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}}]}`})
	registry.add("Line", sr.Schema{Schema: `{"type":"record","name":"Line","fields":[{"name":"price","type":"Money"}]}`, References: refer("Money")})
	order := registry.add("Order", sr.Schema{
		Schema:     `{"type":"record","name":"Order","fields":[{"name":"line","type":"Line"},{"name":"tax","type":"Money"}]}`,
		References: refer("Line", "Money"),
	})
	assert.Equal(t, `{"line":{"price":{"v":1.00}},"tax":{"v":0.07}}`, registry.json("", order+long(1)+"\x64"+long(1)+"\x07")) //nolint:testifylint // The digits count.
}

const orderProto = `syntax = "proto3";
import "confluent/meta.proto";
import "confluent/type/decimal.proto";
import "google/type/date.proto";
import "kinds.proto";
message Order {
  int64 order_id = 1 [(confluent.field_meta) = {doc: "The id."}];
  Kind kind = 2;
  message Lines {
    repeated confluent.type.Decimal unit_prices = 1;
    map<string, confluent.type.Decimal> taxes = 2;
    google.type.Date day = 3;
  }
}`

func TestProtobuf(t *testing.T) {
	registry := newRegistry(t)
	registry.add("kinds.proto", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; enum Kind { SALE = 0; REFUND = 1; }`})
	order := registry.add("order", sr.Schema{Type: sr.TypeProtobuf, Schema: orderProto, References: refer("kinds.proto")})
	const (
		refund  = "\x08\x81\x80\x80\x80\x80\x80\x80\x10\x10\x01"
		decimal = "\x05\x0a\x01\x85\x18\x02"
		lines   = "\x04\x00\x00" + "\x0a" + decimal + "\x0a\x00" + "\x12\x0a\x0a\x01a\x12" + decimal + "\x1a\x02\x10\x03"
	)
	for _, c := range []struct{ fields, record, want string }{
		{"", order + "\x00" + refund, `{"kind":"REFUND","orderId":"9007199254740993"}`},
		{"default_schema_id: 2", refund, `{"kind":"REFUND","orderId":"9007199254740993"}`},
		{"protobuf: {use_proto_names: true, use_enum_numbers: true}", order + "\x00" + refund, `{"kind":1,"order_id":"9007199254740993"}`},
		{"", order + "\x00", `{}`},
		{"protobuf: {emit_default_values: true}", order + "\x00", `{"kind":"SALE","orderId":"0"}`},
		{"protobuf: {emit_unpopulated: true}", order + "\x04\x00\x00", `{"day":null,"taxes":{},"unitPrices":[]}`},
		{"", order + lines, `{"day":{"month":3},"taxes":{"a":-1.23},"unitPrices":[-1.23,0]}`},
		{"protobuf: {use_proto_names: true}", order + lines, `{"day":{"month":3},"taxes":{"a":-1.23},"unit_prices":[-1.23,0]}`},
	} {
		assert.Equal(t, c.want, registry.json(c.fields, c.record), c.fields)
	}
}

func TestJSONSchemaKeepsNumbersAsWritten(t *testing.T) {
	registry := newRegistry(t)
	registry.add("id.json", sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"integer"}`})
	for _, id := range []string{``, `"$id":"https://example.com/schemas/order.json",`} {
		order := registry.add("order", sr.Schema{Type: sr.TypeJSON, Schema: `{` + id + `"properties":{"id":{"$ref":"id.json"}}}`, References: refer("id.json")})
		messages := registry.decode("", order+"{\n\"id\": 9007199254740993, \"v\": 0.10}", order+`{"id":"7"}`)
		require.NoError(t, messages[0].GetError())
		assert.Equal(t, `{"id":9007199254740993,"v":0.10}`, content(t, messages[0])) //nolint:testifylint // The digits count.
		assert.ErrorContains(t, messages[1].GetError(), "'/id': got string, want integer")
	}
}

func TestWhatCannotBeDecodedKeepsItsBytes(t *testing.T) {
	registry := newRegistry(t)
	text := registry.add("text", sr.Schema{Schema: `{"type":"record","name":"R","fields":[{"name":"note","type":"string"}]}`})
	message := registry.add("message", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message M { string s = 1; }`})
	for record, cause := range map[string]string{
		"":                          "tombstone",
		`{"plain":"json"}`:          "default_schema_id",
		header(99):                  "schema 99 cannot be used: the registry does not have it",
		text + long(5) + "ab":       "does not fit schema 1",
		text + long(1) + "abc":      "2 bytes are left",
		text + long(1) + "\xff":     "note: the string is not UTF-8",
		message:                     "message indexes",
		message + "\x02\x02":        "message number 2, where the schema has 1",
		message + "\x00\x0a\x05abc": "does not fit schema 2",
		registry.add("import", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; import "absent.proto"; message M {}`}): "absent.proto",
		registry.add("ref", sr.Schema{Type: sr.TypeJSON, Schema: `{"$ref":"` + registry.URL() + `/subjects"}`}) + "{}":             "not among the schema's references",
	} {
		messages := registry.decode("", record, text+long(1)+"a")
		require.ErrorContains(t, messages[0].GetError(), cause)
		assert.Equal(t, record, content(t, messages[0]))
		require.NoError(t, messages[1].GetError())
	}
}

func TestARegistryThatIsDownBlocks(t *testing.T) {
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusNotFound} {
		registry := newRegistry(t)
		number := registry.add("s", sr.Schema{Schema: `"long"`})
		registry.failNext(3, status)
		for i, message := range registry.decode("", number+long(0), number+long(1)) {
			require.NoError(t, message.GetError(), status)
			assert.Equal(t, fmt.Sprint(i), content(t, message))
			id, _ := message.MetaGetMut("schema_id")
			assert.Equal(t, 1, id)
		}
		assert.EqualValues(t, 4, registry.requests.Load(), "the schema is fetched once")
	}
}

func TestBasicAuth(t *testing.T) {
	registry := newRegistry(t, srfake.WithAuth("Basic dXNlcjpwYXNz"))
	record := registry.add("s", sr.Schema{Schema: `"long"`}) + long(7)
	assert.Equal(t, "7", registry.json("basic_auth: {enabled: true, username: user, password: pass}", record))
}

func TestFieldsThatAreNotSupportedAreRefusedByName(t *testing.T) {
	registry := newRegistry(t)
	for fields, name := range map[string]string{
		"avro: {store_schema_metadata: schema}": "avro.store_schema_metadata",
		"protobuf: {serialize_to_json: false}":  "protobuf.serialize_to_json: false",
	} {
		require.ErrorContains(t, service.NewStreamBuilder().AddProcessorYAML(registry.config(fields)), name+" is not supported here")
	}
}
