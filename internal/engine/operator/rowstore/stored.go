package rowstore

import (
	"encoding/binary"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/store/wire"
)

// A stored key is the prefix, the key after its length, the time in eight bytes
// that sort, and the order. Its value is the due time less the time, the mark, and the columns.

const signBit = 1 << 63

func (s *Store) noteChange(e *Entry) {
	if s.durable && !e.isChanged {
		e.isChanged = true
		s.changed = append(s.changed, e)
	}
}

// Changes is Operator.Changes. An entry that came and went between two calls is
// not visited, and a deletion comes before any entry that takes its place.
func (s *Store) Changes(visit func(key, value []byte)) {
	for _, e := range s.changed {
		e.isChanged = false
		if e.isDeleted && !e.isStored {
			continue
		}
		s.buffer = wire.AppendBytes(append(s.buffer[:0], s.prefix), e.Key())
		s.buffer = append(binary.BigEndian.AppendUint64(s.buffer, uint64(e.Time)^signBit), e.Order()...)
		keySize := len(s.buffer)
		if e.isDeleted {
			visit(s.buffer, nil)
			continue
		}
		e.isStored = true
		s.buffer = append(wire.AppendInts(s.buffer, e.due-e.Time, e.mark), e.data[e.orderSize:]...)
		visit(s.buffer[:keySize:keySize], s.buffer[keySize:])
	}
	for _, e := range s.changed {
		if e.isDiscarded {
			s.reuse(e)
		}
	}
	clear(s.changed)
	s.changed = s.changed[:0]
}

// Restore is Operator.Restore.
func (s *Store) Restore(key, value []byte) error {
	_, err := s.RestoreEntry(key, value)
	return err
}

// RestoreEntry is Restore, and gives the entry.
func (s *Store) RestoreEntry(key, value []byte) (*Entry, error) {
	if len(key) == 0 || key[0] != s.prefix {
		return nil, wire.ErrDamaged
	}
	name, content := wire.NewReader(key[1:]), wire.NewReader(value)
	rowKey, place := name.Bytes(), name.Rest()
	delay, mark, columns := content.Int(), content.Int(), content.Rest()
	if name.Finish() != nil || content.Finish() != nil || len(place) < 8 {
		return nil, wire.ErrDamaged
	}
	time, order := int64(binary.BigEndian.Uint64(place)^signBit), place[8:]
	e := &Entry{Time: time, due: time + delay, mark: mark, data: string(order) + string(columns), orderSize: int32(len(order)), isStored: true}
	if _, ok := expr.ReadStored(nil, e.data[e.orderSize:]); !ok {
		return nil, wire.ErrDamaged
	}
	s.link(rowKey, e)
	return e, nil
}

// RestoreOneOf gives an entry back to the store whose prefix it has.
func RestoreOneOf(key, value []byte, stores ...*Store) error {
	for _, s := range stores {
		if len(key) > 0 && key[0] == s.prefix {
			return s.Restore(key, value)
		}
	}
	return wire.ErrDamaged
}
