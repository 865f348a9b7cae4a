package kafka

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/host"
)

// Variant is a name for the input and the output, and the defaults that go with it.
type Variant struct {
	name, clientID, metadataMaxAge, isolation string
	maxInFlight                               int
}

// The variants. Redpanda has the defaults that Redpanda Connect documents.
var (
	KafkaFranz = Variant{name: "kafka_franz", clientID: "benthos", metadataMaxAge: "5m", isolation: isolationCommitted, maxInFlight: 10}
	Redpanda   = Variant{name: "redpanda", clientID: "redpanda-connect", metadataMaxAge: "1m", isolation: isolationUncommitted, maxInFlight: 256}
)

// Register adds the input and the output to Benthos.
func (v Variant) Register() {
	service.MustRegisterBatchInput(v.name, inputSpec(v),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			return newInput(conf, res)
		})
	service.MustRegisterBatchOutput(v.name, outputSpec(v),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			f := &fields{conf: conf}
			out := newOutput(f, res)
			policy, inFlight := field(f, conf.FieldBatchPolicy, "batching"), field(f, conf.FieldInt, "max_in_flight")
			return out, policy, inFlight, f.err
		})
}

// unsupported names fields that Redpanda Connect documents and we lack. They are
// declared so that a config that sets one is not told that it has a typo.
type unsupported []string

var (
	unsupportedInInput = unsupported{
		"tcp", "partition_buffer_bytes", "topic_lag_refresh_period", "max_yield_batch_bytes", "timely_nacks_maximum_wait", "extract_tracing_map",
	}
	unsupportedInOutput = unsupported{
		"tcp", "timestamp", "inject_tracing_map",
		"max_buffered_records", "max_buffered_bytes", "max_in_flight_requests", "record_retries", "record_delivery_timeout",
	}
	unsupportedInSASL = unsupported{"aws"}
)

const notSupported = "is a field of Redpanda Connect that is not supported here: remove it"

func (u unsupported) fields() (declared []*service.ConfigField) {
	for _, name := range u {
		// Deprecated keeps it out of the configs that the create command prints.
		field := service.NewAnyField(name).Description("Not supported here.").Optional().Deprecated()
		declared = append(declared, host.WithLintRule(field, fmt.Sprintf("root = %q", name+" "+notSupported)))
	}
	return declared
}

// refuse is for a run that skips lint.
func (u unsupported) refuse(f *fields) {
	for _, name := range u {
		if f.conf.Contains(name) {
			f.fail(name, fmt.Errorf("this %s", notSupported))
		}
	}
}
