package watermark

// The usual heap of a source, with its places in the tracker, and of a lateness that the adaptive delay keeps.
const (
	bytesPerSource   = 230
	bytesPerLateness = 18
)

// Bytes estimates the memory of what Changes stores. A source that has only
// been awaited is not stored, and so does not count.
func (t *Tracker) Bytes() int64 {
	return t.sourceBytes + int64(len(t.adaptive.recent))*bytesPerLateness
}

// SourceBytes is what the first event from a source adds to Tracker.Bytes.
func SourceBytes[Name string | []byte](name Name) int64 { return bytesPerSource + int64(len(name)) }

func (t *Tracker) countBytes(s *source) {
	if !s.spoke {
		s.spoke = true
		t.sourceBytes += SourceBytes(s.name)
	}
}
