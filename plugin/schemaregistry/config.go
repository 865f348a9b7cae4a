package schemaregistry

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
)

const requestTimeout = 10 * time.Second

func spec() *service.ConfigSpec {
	flag := func(name, description string) *service.ConfigField {
		return service.NewBoolField(name).Description(description).Default(false)
	}
	return service.NewConfigSpec().
		Categories("Parsing", "Integration").
		Summary("Decodes Avro, Protobuf and JSON Schema records to JSON, with schemas from a Confluent-compatible registry.").
		Description("While the registry is down, the processor blocks and retries. A record that cannot be decoded keeps its bytes, "+
			"and is flagged with the cause. The metadata `schema_id` has the id of the record's schema.").
		Fields(
			service.NewURLField("url").Description("The base URL of the registry."),
			service.NewObjectField("avro",
				service.NewBoolField("raw_unions").Optional().
					Description("Gives a union's value as it is. Otherwise it is wrapped in its type's name, as in `{\"string\": \"a\"}`."),
				flag("preserve_logical_types", "Gives timestamps, dates and times as ISO 8601 text, not as integers. Decimals are always exact numbers."),
				flag("translate_kafka_connect_types", "With `preserve_logical_types`, does the same for Debezium's types of time."),
				service.NewBloblangField("mapping").Optional().Description("Rewrites each Avro schema, as JSON, before it is used."),
				service.NewStringField("store_schema_metadata").Optional().Advanced().Description("Not supported here.").
					LintRule(`root = if this != "" { ["avro.store_schema_metadata is not supported here"] }`),
			).Description("How Avro is decoded."),
			service.NewObjectField("protobuf",
				flag("use_proto_names", "Names fields as the schema does, not in lowerCamelCase."),
				flag("use_enum_numbers", "Gives enums as numbers."),
				flag("emit_unpopulated", "Gives fields that are not set, as their zero value or null."),
				flag("emit_default_values", "Gives scalars, lists and maps that hold their zero value, which are otherwise left out."),
				service.NewBoolField("serialize_to_json").Default(true).Advanced().Description("Only `true` is supported here.").
					LintRule(`root = if this == false { ["protobuf.serialize_to_json: false is not supported here"] }`),
			).Description("How Protobuf is decoded."),
			service.NewDurationField("cache_duration").Default("10m").Description("How long a schema that is not used stays cached, at the least."),
			service.NewIntField("default_schema_id").Optional().Description("The schema of records that do not start with the id of one."),
			flag("avro_raw_json", "The older name of `avro.raw_unions`.").Deprecated(),
		).
		Fields(service.NewHTTPRequestAuthSignerFields()...).
		Field(service.NewTLSField("tls"))
}

// flags reads boolean fields, and keeps the errors for the end.
type flags struct {
	parsed *service.ParsedConfig
	err    error
}

func (f *flags) get(path ...string) bool {
	value, err := f.parsed.FieldBool(path...)
	f.err = errors.Join(f.err, err)
	return value
}

func parseFormats(parsed *service.ParsedConfig) (formats, error) {
	f := flags{parsed: parsed}
	rawUnions := []string{"avro_raw_json"}
	if parsed.Contains("avro", "raw_unions") {
		rawUnions = []string{"avro", "raw_unions"}
	}
	all := formats{
		avro: avroFormat{
			rawUnions:     f.get(rawUnions...),
			timesAsText:   f.get("avro", "preserve_logical_types"),
			debeziumTimes: f.get("avro", "translate_kafka_connect_types"),
		},
		protobuf: protobufFormat{protojson.MarshalOptions{
			UseProtoNames:     f.get("protobuf", "use_proto_names"),
			UseEnumNumbers:    f.get("protobuf", "use_enum_numbers"),
			EmitUnpopulated:   f.get("protobuf", "emit_unpopulated"),
			EmitDefaultValues: f.get("protobuf", "emit_default_values"),
		}},
	}
	if f.err != nil || !parsed.Contains("avro", "mapping") {
		return all, f.err
	}
	var err error
	all.avro.mapping, err = parsed.FieldBloblang("avro", "mapping")
	return all, err
}

func newClient(parsed *service.ParsedConfig, res *service.Resources) (*sr.Client, error) {
	address, err := parsed.FieldString("url")
	if err != nil {
		return nil, err
	}
	// The parser's own error would quote a password.
	if base, err := url.Parse(address); err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("url must be that of the registry, such as https://registry.example.com:8081")
	}
	sign, err := parsed.HTTPRequestAuthSignerFromParsed()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := parsed.FieldTLS("tls")
	if err != nil {
		return nil, err
	}
	return sr.NewClient(sr.URLs(address), sr.HTTPClient(&http.Client{Timeout: requestTimeout}), sr.DialTLSConfig(tlsConfig),
		sr.PreReq(func(request *http.Request) error { return sign(res.FS(), request) }))
}
