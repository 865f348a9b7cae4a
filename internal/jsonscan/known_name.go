package jsonscan

import "encoding/binary"

const wordBytes = 8

// knownName is a member's name as last seen in one place. The documents of a
// stream mostly have one shape, so comparing two words stands in for scanning
// a name and looking it up.
type knownName struct {
	// words holds the text from the opening quote to the colon, under masks.
	words, masks [2]uint64
	// size is zero if there is no such text, or it is too long for words.
	size          int
	parent, child *node
}

// remember takes the first size bytes of text.
func (k *knownName) remember(text []byte, size int) {
	if k.size = 0; size > 2*wordBytes || len(text) < size {
		return
	}
	var padded [2 * wordBytes]byte
	copy(padded[:], text[:size])
	for i := range k.words {
		k.masks[i] = 1<<(8*max(size-i*wordBytes, 0)) - 1
		k.words[i] = binary.LittleEndian.Uint64(padded[i*wordBytes:])
	}
	k.size = size
}

func (k *knownName) starts(doc []byte, at int) bool {
	if k.size == 0 || at+2*wordBytes > len(doc) {
		return false
	}
	text := doc[at : at+2*wordBytes]
	return binary.LittleEndian.Uint64(text)&k.masks[0] == k.words[0] && binary.LittleEndian.Uint64(text[wordBytes:])&k.masks[1] == k.words[1]
}
