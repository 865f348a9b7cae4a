package host

import (
	"reflect"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// The archive processor marks a message's context under a key of this type, which Benthos does not export.
const archiveKeyType = "batch.batchedCountKeyType"

var archiveKey atomic.Value

// NoteContextKey is for a message's context to call with each key that it is asked for.
// The archive processor asks for its key before it sets it, which is how IsArchived learns the key.
func NoteContextKey(key any) {
	if archiveKey.Load() == nil && key != nil && reflect.TypeOf(key).String() == archiveKeyType {
		archiveKey.Store(key)
	}
}

// IsArchived reports a message that the archive processor made, or a part of one.
// The context of the messages that went into it must call NoteContextKey.
func IsArchived(message *service.Message) bool {
	key := archiveKey.Load()
	return key != nil && message.Context().Value(key) != nil
}

// IsCSVRow reports a message from the csv scanner or the csv input. They hand over a row
// as it stands in the file: a map of strings, or a list when there is no header.
func IsCSVRow(message *service.Message) bool {
	if _, ok := message.MetaGetMut("csv_row"); ok {
		return true
	}
	header, _ := message.MetaGetMut("header")
	_, ok := header.([]any)
	return ok
}
