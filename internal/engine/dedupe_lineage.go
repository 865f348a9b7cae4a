package engine

import (
	"fmt"
	"slices"

	"example.com/tidemark/internal/partitions/lineage"
)

// isForAnother reports that dedupe.partition_mapping gives two Kafka partitions
// one name, such as the first of two topics. Their offsets would collide.
func (p *partition) isForAnother(log *lineage.Log) bool {
	return log != nil && p.log.Known() && (p.log.Topic != log.Topic || p.log.Partition != log.Partition)
}

// nameApart is the stored name of a Kafka partition that came second to its mapped name.
func (o *offsets) nameApart(event *Event) []byte {
	o.name = fmt.Appendf(o.name[:0], "%s of %s/%d", event.Partition, event.Log.Topic, event.Log.Partition)
	return o.name
}

// follow forgets the offsets that now name other records, and says why if there
// were any. A partition that has not recorded its log adopts this one.
func (p *partition) follow(log *lineage.Log, offset int64) (warning string) {
	switch {
	case !p.log.Known():
		p.log = *log
		p.log.Epoch = lineage.NoEpoch
	case log.IsRecreationOf(p.log):
		p.ranges = nil
		warning = fmt.Sprintf("The topic of %s/%d was made anew: it has another topic id than the one whose offsets were seen. "+
			"Its records count as new, and are not duplicates.", log.Topic, log.Partition)
	case log.HasNewerLeaderThan(p.log) && offset <= p.furthest():
		warning = fmt.Sprintf("The log of %s/%d was cut back, as by an unclean leader election: offsets %d to %d now hold other records. "+
			"They count as new, and are not duplicates.", log.Topic, log.Partition, offset, p.furthest())
		p.forgetFrom(offset)
	}
	// The epoch of a record that is read again would make the later ones look new.
	if offset >= p.furthest() {
		p.log = *log
	}
	return warning
}

func (p *partition) furthest() int64 {
	if len(p.ranges) == 0 {
		return -1
	}
	return p.ranges[len(p.ranges)-1].last
}

func (p *partition) forgetFrom(offset int64) {
	p.ranges = slices.DeleteFunc(p.ranges, func(r offsetRange) bool { return r.first >= offset })
	if n := len(p.ranges); n > 0 {
		p.ranges[n-1].last = min(p.ranges[n-1].last, offset-1)
	}
}

// TakeOffsetWarning says, once, why offsets that had been seen have counted again.
func (e *Engine) TakeOffsetWarning() string {
	warning := e.offsets.warning
	e.offsets.warning = ""
	return warning
}
