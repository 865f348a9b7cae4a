package schemaregistry

import (
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sr"
)

func init() {
	service.MustRegisterBatchProcessor("schema_registry_decode", spec(), newProcessor)
}

var (
	errEmpty    = errors.New("the record is empty, as a tombstone is")
	errNoHeader = errors.New("the record does not start with a zero byte and the id of a schema: if it was written without them, set default_schema_id")
)

type processor struct {
	registry *registry
	// defaultID is nil unless records may lack a header.
	defaultID *int
}

func newProcessor(parsed *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
	registry, err := newRegistry(parsed, res)
	if err != nil {
		return nil, err
	}
	p := &processor{registry: registry}
	if parsed.Contains("default_schema_id") {
		id, err := parsed.FieldInt("default_schema_id")
		if err != nil {
			return nil, err
		}
		p.defaultID = &id
	}
	return p, nil
}

// ProcessBatch blocks while the registry is down, as Benthos would pass on and acknowledge a failed message.
func (p *processor) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	for _, message := range batch {
		err := p.decode(ctx, message)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			message.SetError(fmt.Errorf("schema_registry_decode: %w", err))
		}
	}
	return []service.MessageBatch{batch}, nil
}

// decode leaves the message's bytes as they were if it fails.
func (p *processor) decode(ctx context.Context, message *service.Message) error {
	record, err := message.AsBytes()
	if err != nil {
		return err
	}
	id, payload, err := p.splitHeader(record)
	if err != nil {
		return err
	}
	message.MetaSetMut("schema_id", id)
	decode, err := p.registry.decoderOf(ctx, id)
	if err != nil {
		return fmt.Errorf("schema %d cannot be used: %w", id, err)
	}
	document, err := decode(payload, len(payload) < len(record))
	if err != nil {
		return fmt.Errorf("the record does not fit schema %d: %w", id, err)
	}
	message.SetBytes(document)
	return nil
}

func (p *processor) splitHeader(record []byte) (id int, payload []byte, err error) {
	id, payload, err = new(sr.ConfluentHeader).DecodeID(record)
	switch {
	case err == nil:
		return id, payload, nil
	case len(record) == 0:
		return 0, nil, errEmpty
	case p.defaultID == nil:
		return 0, nil, errNoHeader
	}
	return *p.defaultID, record, nil
}

func (*processor) Close(context.Context) error { return nil }
