package over

import (
	"bytes"
	"encoding/binary"

	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/store/wire"
)

// A row of a frame is stored under its partition's key and its number, with its time and values.
// A summary is stored under the key alone, with the partition's newest time, and is restored last.
const (
	framePrefix   = 'f'
	waitingPrefix = 'r'
	summaryPrefix = 's'
)

// storage is what the store has of a partition.
type storage struct {
	isChanged, isStored, isForgotten bool
	// It has the rows from storedFirst up to storedEnd, and unstoredBytes of rows have been pushed since.
	storedFirst, storedEnd int64
	unstoredBytes          int
}

func (ps *partitions) noteChange(p *partition) {
	if ps.durable && !p.isChanged {
		p.isChanged, ps.changed = true, append(ps.changed, p)
	}
}

// changes visits a forgotten partition before any that has taken its key.
func (ps *partitions) changes(visit func(key, value []byte)) {
	var key, value []byte
	for _, p := range ps.changed {
		key = wire.AppendBytes(append(key[:0], framePrefix), p.key)
		keyOfRow := func(number int64) []byte {
			withNumber := binary.BigEndian.AppendUint64(key, uint64(number))
			key = withNumber[:len(key)]
			return withNumber
		}
		f := &p.frame
		if p.isForgotten {
			*f = frame{first: f.end, end: f.end}
		}
		for number := p.storedFirst; number < min(f.first, p.storedEnd); number++ {
			visit(keyOfRow(number), nil)
		}
		unstored := f.rows[max(len(f.rows)-p.unstoredBytes, 0):]
		for number := max(f.first, p.storedEnd); number < f.end; number++ {
			var row frameRow
			row, unstored = cutRow(unstored)
			value = append(wire.AppendInts(value[:0], row.time()), row.stored()...)
			visit(keyOfRow(number), value)
		}
		key[0] = summaryPrefix
		if !p.isForgotten {
			value = append(wire.AppendInts(value[:0], p.newest), p.summary...)
			visit(key, value)
		} else if p.isStored {
			visit(key, nil)
		}
		p.storage = storage{isStored: true, storedFirst: f.first, storedEnd: f.end}
	}
	clear(ps.changed)
	ps.changed = ps.changed[:0]
}

func (ps *partitions) restore(key, value []byte) error {
	name, content := wire.NewReader(key[1:]), wire.NewReader(value)
	partitionKey, number := name.Bytes(), name.Rest()
	time, stored := content.Int(), bytes.Clone(content.Rest())
	var isSound bool
	ps.values, isSound = readValues(ps.values, stored)
	if name.Finish() != nil || content.Finish() != nil || !isSound {
		return wire.ErrDamaged
	}
	p := ps.find(partitionKey, time)
	ps.bytes -= ps.bytesOf(p)
	p.newest = max(p.newest, time)
	if key[0] == framePrefix {
		isSound = len(number) == 8 && ps.restoreRow(p, int64(binary.BigEndian.Uint64(number)), time)
	} else {
		p.summary, isSound = stored, key[0] == summaryPrefix && len(number) == 0 && ps.resume(p)
	}
	if !isSound {
		return wire.ErrDamaged
	}
	ps.bytes += ps.bytesOf(p)
	p.storage = storage{isStored: true, storedFirst: p.frame.first, storedEnd: p.frame.end}
	return nil
}

// restoreRow takes the row's inputs from ps.values.
func (ps *partitions) restoreRow(p *partition, number, time int64) (isSound bool) {
	if p.frame.count() == 0 {
		p.frame.first, p.frame.end = number, number
	}
	if number != p.frame.end || len(ps.values) != len(ps.roles) {
		return false
	}
	p.frame.push(time, ps.values)
	ps.rows++
	for i, r := range ps.roles {
		if !r.summarized && !ps.values[i].IsNull() {
			p.accumulators[i].Add(ps.values[i])
		}
	}
	return true
}

// resume takes the summary from ps.values. An accumulator may keep a value that it resumes from.
func (ps *partitions) resume(p *partition) (isSound bool) {
	states := ps.values
	for i, r := range ps.roles {
		if !r.summarized {
			continue
		}
		if len(states) == 0 || !p.accumulators[i].(aggregate.Summarizer).Resume(states[0].Clone()) {
			return false
		}
		states = states[1:]
	}
	return true
}
