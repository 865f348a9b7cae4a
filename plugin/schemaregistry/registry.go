package schemaregistry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/time/rate"

	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/retry"
)

// decoder turns what follows a record's schema id into JSON. It is safe for concurrent use.
type decoder func(payload []byte, hadHeader bool) ([]byte, error)

// reference is the text of a schema that another knows by a name.
type reference struct{ name, text string }

// formats has the settings of each type of schema.
type formats struct {
	avro     avroFormat
	protobuf protobufFormat
}

func (f formats) compile(schema sr.Schema, references []reference) (decoder, error) {
	switch schema.Type {
	case sr.TypeProtobuf:
		return f.protobuf.compile(schema.Schema, references)
	case sr.TypeJSON:
		return compileJSONSchema(schema.Schema, references)
	default:
		return f.avro.compile(schema.Schema, references)
	}
}

// registry fetches schemas, and caches their decoders.
type registry struct {
	client  *sr.Client
	formats formats
	keepFor time.Duration
	log     *service.Logger
	remind  rate.Sometimes

	mu     sync.Mutex
	cached map[int]*compiled
}

// compiled is a schema's decoder, or why it has none. The schema of an id never changes.
type compiled struct {
	decode   decoder
	err      error
	lastUsed time.Time
}

func newRegistry(parsed *service.ParsedConfig, res *service.Resources) (*registry, error) {
	client, clientErr := newClient(parsed, res)
	formats, formatsErr := parseFormats(parsed)
	keepFor, keepErr := parsed.FieldDuration("cache_duration")
	if err := errors.Join(clientErr, formatsErr, keepErr); err != nil {
		return nil, err
	}
	return &registry{
		client: client, formats: formats, keepFor: keepFor, log: res.Logger(),
		remind: rate.Sometimes{Interval: retry.LogEvery}, cached: map[int]*compiled{},
	}, nil
}

// decoderOf blocks until the registry has answered, or ctx ends.
func (r *registry) decoderOf(ctx context.Context, id int) (decoder, error) {
	if found := r.lookUp(id); found != nil {
		return found.decode, found.err
	}
	schema, err := ask(ctx, r, func() (sr.Schema, error) { return r.client.SchemaByID(ctx, id) })
	if err != nil {
		return nil, err
	}
	references, err := r.referencesOf(ctx, schema, map[string]bool{})
	if err != nil {
		return nil, err
	}
	decode, err := r.formats.compile(schema, references)
	r.keep(id, &compiled{decode: decode, err: err, lastUsed: time.Now()})
	return decode, err
}

func (r *registry) lookUp(id int) *compiled {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := r.cached[id]
	if found != nil {
		found.lastUsed = time.Now()
	}
	return found
}

func (r *registry) keep(id int, schema *compiled) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.cached, func(_ int, old *compiled) bool { return time.Since(old.lastUsed) > r.keepFor })
	r.cached[id] = schema
}

// referencesOf lists all that a schema refers to, directly or not, each after what it needs itself.
func (r *registry) referencesOf(ctx context.Context, schema sr.Schema, seen map[string]bool) ([]reference, error) {
	var all []reference
	for _, target := range schema.References {
		if seen[target.Name] {
			continue
		}
		seen[target.Name] = true
		found, err := ask(ctx, r, func() (sr.SubjectSchema, error) {
			// Old records may need a version that has since been deleted.
			return r.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), target.Subject, target.Version)
		})
		if err != nil {
			return nil, fmt.Errorf("it refers to version %d of subject %q: %w", target.Version, target.Subject, err)
		}
		needed, err := r.referencesOf(ctx, found.Schema, seen)
		if err != nil {
			return nil, err
		}
		all = append(append(all, needed...), reference{target.Name, found.Schema.Schema})
	}
	return all, nil
}

// ask retries a request until the registry gives the schema, or says that it has none.
func ask[T any](ctx context.Context, r *registry, request func() (T, error)) (answer T, err error) {
	err = retry.Do(ctx, func() error {
		answer, err = request()
		response, answered := errors.AsType[*sr.ResponseError](err)
		switch {
		case !answered:
			return err
		// Only the registry's own codes, such as 40403, are about a schema. A plain 404 may be a proxy's, or a wrong url's.
		case response.ErrorCode/100 == 404:
			return backoff.Permanent(fmt.Errorf("the registry does not have it: %w", err))
		}
		return fmt.Errorf("%s answered %d: %s", response.URL, response.StatusCode, printable.Clip(err.Error(), 200))
	}, func(err error) {
		r.remind.Do(func() { r.log.Errorf("The input is blocked until the schema registry answers: %v", err) })
	})
	return answer, err
}
