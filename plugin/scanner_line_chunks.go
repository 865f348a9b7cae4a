package plugin

import (
	"fmt"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract/eventfile"
)

func lineChunksSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Summary("Reads many whole lines into each message, for an `event_window` with `unarchive: lines`.").
		Description("Benthos spends far longer on a message than a window spends on an event, so large messages are much faster. " +
			"The metadata `line_number` is that of a message's first line, counting from 1 in each file. " +
			"A complete line is never held back to fill a message.\n\n" +
			"A line over 64 MiB, the most that `limits.max_event_bytes` can be, becomes a message of its own that holds only its start. " +
			"That message is flagged with an error and has the line's size in the metadata `line_cut_from`. " +
			"An `event_window` rejects it, and the file goes on.").
		Field(service.NewIntField("size").
			Description("How many bytes to read at a time. A message is larger only when one line is.").
			Default(eventfile.ChunkBytes).
			LintRule(fmt.Sprintf(`root = if this < 1 || this > %d { "size is in bytes, from 1 to %[1]d" }`, eventfile.MaxLineBytes)).
			Advanced())
}

func init() {
	service.MustRegisterBatchScannerCreator("line_chunks", lineChunksSpec(),
		func(conf *service.ParsedConfig, _ *service.Resources) (service.BatchScannerCreator, error) {
			size, err := conf.FieldInt("size")
			if err == nil && (size < 1 || size > eventfile.MaxLineBytes) {
				err = fmt.Errorf("size is in bytes, from 1 to %d", eventfile.MaxLineBytes)
			}
			return chunkScanners(func(source io.Reader, _ string) (*eventfile.Reader, error) {
				return eventfile.NewLineReader(source, size), nil
			}), err
		})
}
