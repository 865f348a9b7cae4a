package plugin

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/host"
)

// A scanner that reads into memory that it has used before is quicker. But a processor
// or an output may keep a message's bytes after it is acknowledged, as a memory cache
// does. So a chunk is used again only if the config shows that it can reach nothing but
// our buffer, which copies what it keeps.

type feedsBufferKey struct{}

// noteTopology looks at a config that no reload will replace.
func noteTopology(root *service.ParsedConfig) {
	hasOurBuffer := host.HasField(root, "buffer", string(config.EventWindow)) || host.HasField(root, "buffer", string(config.EventSQL))
	if hasOurBuffer && !host.HasField(root, "input", "processors") {
		root.Resources().SetGeneric(feedsBufferKey{}, true)
	}
}

// feedsOurBuffer reports a scanner whose messages go straight to it. Other inputs may batch or wrap, with processors of their own.
func feedsOurBuffer(res *service.Resources) bool {
	_, isDirect := res.GetGeneric(feedsBufferKey{})
	place := host.Locate(res)
	return isDirect && place.Stream == "" && (place.Path == "input.file.scanner" || place.Path == "input.stdin.scanner")
}

// reusingScanner releases each chunk once it is acknowledged.
type reusingScanner struct {
	service.BatchScanner
	chunks *chunkScanner
}

func (s reusingScanner) NextBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	batch, acknowledge, err := s.BatchScanner.NextBatch(ctx)
	if err != nil {
		return nil, nil, err
	}
	chunk := s.chunks.latest
	return batch, func(ctx context.Context, refusal error) error {
		if refusal == nil {
			chunk.Release()
		}
		return acknowledge(ctx, refusal)
	}, nil
}
