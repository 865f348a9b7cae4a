// Package rowstore keeps an operator's rows by key, time and order, gives each a
// timer, and knows which of them the store has yet to see.
package rowstore

import (
	"iter"
	"math"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/keytable"
)

// Never is the due time of an entry that has no timer.
const Never = math.MaxInt64

// What an entry and a key take in memory, beside their own bytes.
const (
	entryOverhead = 128
	keyOverhead   = 208
)

// Entry is a row in a Store. It can still be read after it has been deleted.
type Entry struct {
	// Time must not be changed.
	Time      int64
	due, mark int64
	list      *list
	// data is the order, and then the columns as expr.AppendStored writes them.
	data      string
	orderSize int32

	isStored, isChanged, isDeleted, isDiscarded bool
	// shortData holds data, if that fits.
	shortData [56]byte
}

// keep copies a text into some room, if it fits there.
func keep(room, text []byte) string {
	if len(text) > len(room) {
		return string(text)
	}
	return expr.BorrowText(room[:copy(room, text)]).Text()
}

// Key is the one that it was inserted under.
func (e *Entry) Key() string { return e.list.key }

// Order tells it from the key's other entries of its time.
func (e *Entry) Order() string { return e.data[:e.orderSize] }

// Due is when its timer goes off.
func (e *Entry) Due() int64 { return e.due }

// Mark is a number of the operator's, at first zero.
func (e *Entry) Mark() int64 { return e.mark }

// Bytes is what the entry adds to Store.Bytes, apart from its key.
func (e *Entry) Bytes() int64 { return entryOverhead + int64(len(e.data)) }

// Columns appends its values, which stay valid until the entry is discarded.
func (e *Entry) Columns(into []expr.Value) []expr.Value {
	columns, _ := expr.ReadStored(into, e.data[e.orderSize:])
	return columns
}

// Store is for one goroutine at a time. It copies what it is given.
type Store struct {
	prefix  byte
	durable bool
	lists   keytable.Table[list]
	// recent is the last list used, which spares most lookups.
	recent  *list
	timers  timers
	changed []*Entry
	// discarded entries are used again.
	discarded []*Entry
	count     int
	bytes     int64
	// highestOrder is the highest that was ever inserted. Most new orders are above it, and so need no comparing.
	highestOrder []byte
	// prefetched keeps the compiler from dropping the reads of fastpath.go.
	prefetched int64
	// prefetchedUntil is the end of the last block of timers that PrefetchDue has read.
	prefetchedUntil int64
	buffer          []byte
}

// New starts each stored key with a prefix, so that an operator can have several stores.
func New(prefix byte, durable bool) *Store {
	return &Store{prefix: prefix, durable: durable, lists: keytable.New[list]()}
}

// Len counts the entries.
func (s *Store) Len() int { return s.count }

// Bytes is about the memory that the entries take. It depends on their contents alone.
func (s *Store) Bytes() int64 { return s.bytes }

// size is the most that an Insert adds to Bytes.
func size(key, order []byte, columns []expr.Value) int64 {
	return int64(keyOverhead + len(key) + entryOverhead + len(order) + expr.StoredSize(columns))
}

// Admit refuses a row that there is no room for.
func Admit(context operator.Context, key, order []byte, columns []expr.Value) error {
	if room := context.Room(); room != math.MaxInt64 && size(key, order, columns) > room {
		return operator.ErrNoRoom
	}
	return nil
}

// AdmitInstead is Admit for a row that will push another of its key out.
func AdmitInstead(context operator.Context, old *Entry, order []byte, columns []expr.Value) error {
	if growth := len(order) + expr.StoredSize(columns) - len(old.data); growth > 0 && int64(growth) > context.Room() {
		return operator.ErrNoRoom
	}
	return nil
}

// Insert adds an entry, in place of any with the same key, time and order.
func (s *Store) Insert(key []byte, time int64, order []byte, columns []expr.Value, due int64) *Entry {
	s.buffer = expr.AppendStored(append(s.buffer[:0], order...), columns)
	e := s.newEntry()
	e.Time, e.due, e.data, e.orderSize = time, due, keep(e.shortData[:], s.buffer), int32(len(order))
	s.link(key, e)
	s.noteChange(e)
	return e
}

func (s *Store) newEntry() *Entry {
	if len(s.discarded) == 0 {
		return &Entry{}
	}
	end := len(s.discarded) - 1
	e := s.discarded[end]
	s.discarded[end], s.discarded = nil, s.discarded[:end]
	return e
}

func (s *Store) link(key []byte, e *Entry) {
	l := s.listOf(key)
	if l == nil {
		l = newList(key)
		s.lists.Insert(l.hash, l)
		s.recent = l
		s.bytes += keyOverhead + int64(len(key))
	}
	var at position
	if e.Order() > string(s.highestOrder) {
		at, s.highestOrder = l.firstAfter(e.Time), append(s.highestOrder[:0], e.Order()...)
	} else if at = l.seek(e.Time, e.Order()); at.block < len(l.blocks) && l.blocks[at.block].items[at.index].time == e.Time && l.at(at).Order() == e.Order() {
		s.Delete(l.at(at))
		s.link(key, e)
		return
	}
	e.list = l
	l.insert(at, timed{e.Time, e})
	l.count++
	s.timers.add(e)
	s.count++
	s.bytes += e.Bytes()
}

func (s *Store) listOf(key []byte) *list {
	if s.recent != nil && s.recent.key == string(key) {
		return s.recent
	}
	for l := range s.lists.WithHash(keytable.Hash(key)) {
		if l.key == string(key) {
			s.recent = l
			return l
		}
	}
	return nil
}

// Delete removes an entry and its timer.
func (s *Store) Delete(e *Entry) {
	if e.isDeleted {
		return
	}
	e.isDeleted = true
	s.noteChange(e)
	s.timers.remove(e)
	e.list.remove(e)
	s.count--
	s.bytes -= e.Bytes()
	if e.list.count == 0 {
		s.dropList(e.list)
	}
}

// maxDiscarded covers the entries that one step of a watermark usually frees.
const maxDiscarded = 1024

// Discard is Delete for an entry that will not be used again, nor its order or its values.
// A later Insert then allocates nothing. It must not be called within After or All.
func (s *Store) Discard(e *Entry) {
	s.Delete(e)
	e.isDiscarded = true
	if !e.isChanged {
		s.reuse(e)
	}
}

func (s *Store) reuse(e *Entry) {
	if len(s.discarded) < maxDiscarded {
		*e = Entry{}
		s.discarded = append(s.discarded, e)
	}
}

func (s *Store) dropList(l *list) {
	s.lists.Remove(l.hash, l)
	s.recent = nil
	s.bytes -= keyOverhead + int64(len(l.key))
	if s.lists.IsSparse() {
		s.lists.Fit(nil)
	}
}

// Clear deletes every entry.
func (s *Store) Clear() {
	for e := range s.All() {
		e.isDeleted = true
		s.noteChange(e)
	}
	*s = Store{prefix: s.prefix, durable: s.durable, lists: keytable.New[list](), changed: s.changed}
}

// Schedule sets an entry's timer.
func (s *Store) Schedule(e *Entry, due int64) {
	if e.due != due {
		s.timers.move(e, due)
		s.noteChange(e)
	}
}

// SetMark sets an entry's Mark.
func (s *Store) SetMark(e *Entry, mark int64) {
	if e.mark != mark {
		e.mark = mark
		s.noteChange(e)
	}
}

// Next is the entry whose timer is first, by due time, time and order. It is nil if there are no timers.
func (s *Store) Next() *Entry {
	return s.timers.first()
}

// NextDue is Next if a watermark has reached its timer, and otherwise nil.
func (s *Store) NextDue(watermark int64) *Entry {
	if e := s.Next(); e != nil && e.due <= watermark {
		return e
	}
	return nil
}

// Count is how many entries a key has.
func (s *Store) Count(key []byte) int {
	if l := s.listOf(key); l != nil {
		return l.count
	}
	return 0
}

// First is a key's earliest entry, or nil.
func (s *Store) First(key []byte) *Entry {
	if l := s.listOf(key); l != nil {
		return l.first()
	}
	return nil
}

// Floor is a key's last entry at or before a time, or nil.
func (s *Store) Floor(key []byte, time int64) *Entry {
	if l := s.listOf(key); l != nil {
		if item := l.before(l.firstAfter(time)); item != nil {
			return item.entry
		}
	}
	return nil
}

// After yields a key's entries that come after a time and an order, by time
// and order. The loop may insert and delete.
func (s *Store) After(key []byte, time int64, order string) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		if l := s.listOf(key); l != nil {
			l.walk(l.search(time, func(e *Entry) bool { return e.Order() <= order }), yield)
		}
	}
}

// All yields every entry: each key's by time and order, and the keys in no order.
func (s *Store) All() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for l := range s.lists.All() {
			if !l.walk(position{}, yield) {
				return
			}
		}
	}
}
