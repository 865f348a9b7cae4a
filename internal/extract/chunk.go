package extract

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract/eventfile"
)

// ChunkMessage is the message for a chunk of a file, or for one of its lines. The scanners and the commands share it.
func ChunkMessage(chunk eventfile.Chunk) *service.Message {
	message := service.NewMessage(chunk.Text)
	message.MetaSetMut(MetaLineNumber, chunk.FirstLine)
	if chunk.Header != nil {
		message.MetaSetMut(metaHeaderLine, chunk.Header.Line)
	}
	if chunk.Err != nil {
		message.SetError(chunk.Err)
		if chunk.Err.CutFrom > 0 {
			message.MetaSetMut(MetaCutLine, chunk.Err.CutFrom)
		}
	}
	return message
}
