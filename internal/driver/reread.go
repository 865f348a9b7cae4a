package driver

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/store/format"
)

const (
	filesKey = format.NotePrefix + "files"
	// rememberedFiles bounds that entry, which is written again for each new file.
	rememberedFiles  = 1000
	fingerprintBytes = 8
)

// fileHistory spots a file that an earlier run has read into the state. The file input keeps
// no position, so without dedupe each of its events would be counted a second time.
// With dedupe by line number it spots the opposite: a new file that is taken for an old one.
type fileHistory struct {
	// fingerprints has one for each of the latest files. It covers the path and the
	// first event, so that today's export is not taken for yesterday's of the same name.
	// With dedupe by line number, each path has one of its own too.
	fingerprints []byte
	// started has the paths that this run has begun to read.
	started map[string]bool
	warned  bool
	// dedupesByLine is set if an event is known only by its file's path and its line number.
	dedupesByLine bool
}

// noteFiles looks at the first message of each file. The driver's lock is held.
func (c *committer) noteFiles(batch service.MessageBatch) {
	read, files := &c.driver.config.Read, &c.files
	if c.driver.config.PartitionsFrom != "" || (read.ID != nil || read.Offset != nil) && !files.dedupesByLine {
		return
	}
	for _, message := range batch {
		path, isFile := message.MetaGet(extract.MetaPath)
		if !isFile || files.started[path] || IsSignal(message) {
			continue
		}
		if files.started == nil || len(files.started) == rememberedFiles {
			files.started = map[string]bool{}
		}
		files.started[path] = true
		isKnownPath := files.dedupesByLine && !files.add(binary.BigEndian.AppendUint64(nil, xxhash.Sum64String(path)))
		isNewFile := files.add(fingerprintOf(path, message))
		if isNewFile {
			c.notes[filesKey] = slices.Clone(files.fingerprints)
		}
		switch {
		case isNewFile && isKnownPath:
			c.driver.log.Warnf("The file %q starts with another event than it did before, but dedupe knows its lines by their numbers, "+
				"so as many as the earlier file had are dropped as duplicates. Give each new file a path of its own, or use dedupe.id_mapping instead.", path)
		case !isNewFile && !files.dedupesByLine && !files.warned:
			files.warned = true
			c.driver.log.Warnf("The file %q is being read again, and there is no dedupe, so its events are counted twice in the windows that are still open. "+
				"Start again with empty state, %s", path, dedupeAdvice(message))
		}
	}
}

var (
	onlyLineNumber = regexp.MustCompile(`^\s*(root\s*=\s*)?(@|meta(data)?\(")(line_number|csv_row)("\))?\s*$`)
	onlyPath       = regexp.MustCompile(`^\s*(root\s*=\s*)?(@|meta(data)?\(")path("\))?\s*$`)
)

func dedupesByLine(offset, partition *config.Mapping) bool {
	return offset != nil && onlyLineNumber.MatchString(offset.Text) && (partition == nil || onlyPath.MatchString(partition.Text))
}

func fingerprintOf(path string, message *service.Message) []byte {
	content, _ := message.Copy().AsBytes() // A message that cannot be serialised is known by its path alone.
	firstEvent, _, _ := bytes.Cut(bytes.TrimSpace(content), []byte{'\n'})
	return binary.BigEndian.AppendUint64(nil, xxhash.Sum64String(path)^xxhash.Sum64(bytes.TrimSpace(firstEvent)))
}

func (h *fileHistory) add(fingerprint []byte) (isNew bool) {
	for known := range slices.Chunk(h.fingerprints, fingerprintBytes) {
		if bytes.Equal(known, fingerprint) {
			return false
		}
	}
	h.fingerprints = append(h.fingerprints, fingerprint...)
	h.fingerprints = h.fingerprints[max(len(h.fingerprints)-rememberedFiles*fingerprintBytes, 0):]
	return true
}

func dedupeAdvice(message *service.Message) string {
	position, scanner := "@"+extract.MetaLineNumber, ""
	if _, isNumbered := message.MetaGetMut(extract.MetaLineNumber); !isNumbered {
		scanner = "read the file with the event_file scanner and unarchive: lines, "
	}
	if _, hasRow := message.MetaGetMut("csv_row"); hasRow {
		position, scanner = "@csv_row", ""
	}
	return scanner + "and add dedupe: { offset_mapping: root = " + position + ", partition_mapping: root = @path }. " +
		"If a later file may have the same path and other events, set dedupe.id_mapping instead."
}
