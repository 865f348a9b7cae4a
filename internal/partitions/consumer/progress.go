package consumer

import (
	"maps"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
)

// progress tells new messages from those that a restart or a refusal brings again.
type progress struct {
	position
	// failed holds the messages that came with an error, which a second try may mend.
	failed map[part]bool

	// The rest is about one assignment. It skips the records before floor, and
	// not those before from, which a buffer may have acknowledged and still hold.
	floor             int64
	delivery, rewinds uint32
	delivered         offsetCounts
}

// part names a message by its record, and its place among those made from it.
type part struct{ offset, number int64 }

// unseen returns the messages that are new, and the progress once they are applied.
func (p progress) unseen(messages service.MessageBatch) (kept service.MessageBatch, after progress) {
	p.applied, p.delivered, p.failed = slices.Clone(p.applied), slices.Clone(p.delivered), maps.Clone(p.failed)
	for i, message := range messages {
		origin, _ := partitions.OriginOf(message)
		// An archive may hold other records than the one before it of the same origin.
		switch isNew := p.advance(origin, hasFailed(message)) || partitions.IsArchived(message); {
		case isNew && len(kept) == i:
			kept = messages[: i+1 : i+1]
		case isNew:
			kept = append(kept, message)
		}
	}
	return kept, p
}

func (p *progress) advance(origin partitions.Origin, failed bool) (isNew bool) {
	if origin.Delivery > p.delivery {
		p.begin(origin)
	}
	offset := origin.Next - 1
	if origin.Log != nil && *origin.Log != p.log && origin.Delivery == p.delivery {
		p.follow(*origin.Log, origin.From, offset)
	}
	switch {
	case origin.Rewinds == p.rewinds && offset < p.floor:
		return false
	case origin.Delivery < p.delivery: // It was overtaken behind a buffer.
		return true
	}
	this := part{offset, p.delivered.add(offset)}
	if this.number > p.applied.count(offset) {
		p.applied.add(offset)
	} else if !p.failed[this] {
		return false
	}
	delete(p.failed, this)
	if failed {
		if p.failed == nil {
			p.failed = map[part]bool{}
		}
		p.failed[this] = true
	}
	return true
}

// follow forgets the offsets that now name other records. The input has warned of them.
func (p *progress) follow(log lineage.Log, from, offset int64) {
	switch {
	case !p.log.Known():
		p.log = log
		p.log.Epoch = lineage.NoEpoch
	case log.IsRecreationOf(p.log):
		p.from, p.floor, p.applied, p.failed = from, 0, nil, nil
	case log.HasNewerLeaderThan(p.log) && offset < p.next():
		p.from, p.floor = min(p.from, offset), min(p.floor, offset)
		p.applied.truncate(offset)
	}
	// The epoch of a record that is read again would make the later ones look new.
	if offset+1 >= p.next() {
		p.log = log
	}
}

func (p *progress) begin(origin partitions.Origin) {
	switch group := origin.Assignment.GroupOffset(); {
	case origin.Rewinds != p.rewinds:
		*p = progress{rewinds: origin.Rewinds}
	case p.delivery == 0 && !p.restored:
		if group < p.from { // All before from was acknowledged, so this is another log.
			*p = progress{}
		}
		p.floor = group
	}
	p.delivery, p.delivered = origin.Delivery, nil
	p.from = max(p.from, p.floor, origin.From)
	p.applied.forget(p.from)
	maps.DeleteFunc(p.failed, func(old part, _ bool) bool { return old.offset < p.from })
}

// returned is what a processor passed down the pipeline in place of a batch. If
// that is refused, the batch comes again and is skipped, so these go again.
type returned struct {
	messages service.MessageBatch
	// They are safe once this assignment is acknowledged as far as next.
	with     partitions.Assignment
	next     int64
	delivery uint32
}

// along returns all that must leave with a part of a batch, and keeps copies of it. Messages
// that had failed before the window are not kept, since they are tried again.
func (r *returned) along(origin partitions.Origin, floor int64, failed bool, fresh service.MessageBatch) service.MessageBatch {
	var again service.MessageBatch
	if r.with != origin.Assignment || r.delivery < origin.Delivery {
		if r.with != nil && r.with.Acknowledged() < r.next {
			again = r.messages
		}
		// What lies before the floor is acknowledged from the start.
		*r = returned{messages: again.DeepCopy(), with: origin.Assignment, next: max(origin.Next, floor+1), delivery: origin.Delivery}
	}
	for _, message := range fresh {
		if !failed || !hasFailed(message) {
			r.messages = append(r.messages, message.DeepCopy())
		}
	}
	return append(again, fresh...)
}

func hasFailed(message *service.Message) bool { return extract.Failure(message) != nil }
