package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"example.com/tidemark/internal/partitions/lineage"
	"example.com/tidemark/internal/store/wire"
)

// maxRanges caps a partition's memory. Past it the oldest hole is closed: an
// offset from within it would then be taken for a duplicate.
const maxRanges = 4096

// offsets remembers which positions of each partition have been seen.
type offsets struct {
	partitions map[string]*partition
	changed    []*partition
	// lastSeen is the answer for the previous line, which one that shares its offset repeats.
	lastSeen bool
	// name is a buffer that nameApart reuses.
	name []byte
	// warning is kept until TakeOffsetWarning is called.
	warning string
}

type partition struct {
	name string
	// ranges are in order, with a hole between each and the next.
	ranges []offsetRange
	// log is that of the furthest record, if the offsets are Kafka's.
	log     lineage.Log
	changed bool
}

type offsetRange struct{ first, last int64 }

// see records an event's position, and reports whether it was there already.
func (o *offsets) see(event *Event, maxPartitions int, ledger *Ledger) (seen bool, err error) {
	name := event.Partition
	p := o.partitions[string(name)]
	if p != nil && p.isForAnother(event.Log) {
		name = o.nameApart(event)
		p = o.partitions[string(name)]
	}
	if p == nil {
		if maxPartitions != 0 && len(o.partitions) >= maxPartitions {
			return false, fmt.Errorf("dedupe.partition_mapping: %s would be one partition more than limits.max_sources (%d): raise it, or map fewer partitions", event.Partition, maxPartitions)
		}
		p = o.add(string(name))
	} else if event.SharesOffset {
		return o.lastSeen, nil
	}
	if event.Log != nil && *event.Log != p.log {
		o.warning = cmp.Or(p.follow(event.Log, event.Offset), o.warning)
		o.markChanged(p)
	}
	return o.record(p, event.Offset, ledger), nil
}

func (o *offsets) record(p *partition, offset int64, ledger *Ledger) (seen bool) {
	o.lastSeen = !p.insert(offset)
	if o.lastSeen {
		return true
	}
	if len(p.ranges) > maxRanges {
		p.ranges[1].first = p.ranges[0].first
		p.ranges = p.ranges[1:]
		ledger.HolesClosed++
	}
	o.markChanged(p)
	return false
}

func (o *offsets) markChanged(p *partition) {
	if !p.changed {
		p.changed, o.changed = true, append(o.changed, p)
	}
}

func (o *offsets) add(name string) *partition {
	if o.partitions == nil {
		o.partitions = map[string]*partition{}
	}
	o.partitions[name] = &partition{name: name}
	return o.partitions[name]
}

func (p *partition) insert(offset int64) (isNew bool) {
	i := sort.Search(len(p.ranges), func(i int) bool { return p.ranges[i].last >= offset })
	if i < len(p.ranges) && p.ranges[i].first <= offset {
		return false
	}
	extendsPrevious := i > 0 && p.ranges[i-1].last == offset-1
	extendsNext := i < len(p.ranges) && p.ranges[i].first == offset+1
	switch {
	case extendsPrevious && extendsNext:
		p.ranges[i-1].last = p.ranges[i].last
		p.ranges = slices.Delete(p.ranges, i, i+1)
	case extendsPrevious:
		p.ranges[i-1].last = offset
	case extendsNext:
		p.ranges[i].first = offset
	default:
		p.ranges = slices.Insert(p.ranges, i, offsetRange{offset, offset})
	}
	return true
}

// changes stores each range as its distance from the one before, and its length, and last the log.
func (o *offsets) changes(visit func(key, value []byte)) {
	var value []byte
	for _, p := range o.changed {
		p.changed = false
		value = wire.AppendInts(value[:0], int64(len(p.ranges)))
		var previous int64
		for _, r := range p.ranges {
			value, previous = wire.AppendInts(value, r.first-previous, r.last-r.first), r.last
		}
		value = p.log.Append(value)
		visit([]byte(p.name), value)
	}
	o.changed = o.changed[:0]
}

func (o *offsets) restore(name, value []byte) error {
	p, in := o.add(string(name)), wire.NewReader(value)
	var previous int64
	for range in.Count() {
		first := previous + in.Int()
		previous = first + in.Int()
		p.ranges = append(p.ranges, offsetRange{first, previous})
	}
	log, err := lineage.Decode(in.Rest())
	p.log = log
	return cmp.Or(in.Finish(), err)
}
