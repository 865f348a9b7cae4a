package emit

import (
	"bytes"
	"cmp"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// addRow is AddResult for the row of a query.
func (b *Builder) addRow(result *engine.Result) {
	row, isFlush := result.Row, result.Timing == windowing.Flush
	switch {
	case row.Err != nil:
		payload := service.NewMessage(bytes.Clone(row.JSON))
		payload.SetError(row.Err)
		b.label(payload, Rejected, result.Watermark)
		b.add(Message{Kind: Rejected, Payload: payload, Size: SizeOf(payload), Count: 1})

	case b.archive != nil:
		if isFlush != b.archive.isFlush { // The timing is metadata, so all rows of a message share it.
			b.endArchive()
			b.archive.isFlush = isFlush
		}
		b.addToArchive(result)

	default:
		payload := b.newResult(bytes.Clone(row.JSON), result.Watermark)
		labelFlush(payload, isFlush)
		b.scratch = row.AppendID(b.scratch[:0])
		id := string(b.scratch)
		payload.MetaSetMut(metaID, id)
		// No row replaces another, so unless they are sorted, none has to wait for another.
		b.add(Message{Kind: Result, Payload: payload, Key: cmp.Or(b.sharedKey, id), Size: SizeOf(payload), Count: 1, bound: boundOf(result)})
	}
}

func labelFlush(payload *service.Message, isFlush bool) {
	if isFlush {
		payload.MetaSetMut(metaTiming, windowing.Flush.String())
	}
}
