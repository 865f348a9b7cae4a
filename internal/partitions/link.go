package partitions

import (
	"fmt"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/host"
)

// Input is the reading side of a link. Its methods must not block or use the link.
type Input interface {
	// SetSubscribers replaces the listeners. Benthos starts an input before it
	// builds the rest of the stream, so partitions may be assigned already: they
	// stop counting acknowledgements before this returns, and are assigned afresh.
	SetSubscribers(subscribers []Subscriber)
	// Supersede tells an input that a newer one has its label and its listeners.
	Supersede()
	// CheckChangelog says why the input could never keep state in this topic. repartition may be empty.
	CheckChangelog(topic, repartition string) error
}

// link joins the inputs and the listeners of one label. It outlives both, as
// resources outlive a reload. Benthos never closes what it built for a stream
// that then failed to build, so on both sides the newest takes over.
type link struct {
	mu            sync.Mutex
	inputs        []Input // oldest first
	subscriptions []*Subscription
}

// linkKey includes the stream because streams share resources and may repeat a label.
type linkKey struct{ stream, label string }

func findLink(res *service.Resources, key linkKey) *link {
	found, _ := res.GetOrSetGeneric(key, &link{})
	return found.(*link)
}

// linkOf is the link that a listener means by a label.
func linkOf(res *service.Resources, label string) *link {
	if res.HasInput(label) {
		return findLink(res, linkKey{"", label}) // Input resources belong to no stream.
	}
	return findLink(res, linkKey{host.Locate(res).Stream, label})
}

// Offer makes an input known under its label, until withdraw is called.
func Offer(res *service.Resources, input Input) (withdraw func()) {
	if res.Label() == "" {
		return func() {}
	}
	l := findLink(res, linkKey{host.Locate(res).Stream, res.Label()})
	l.change(func() { l.inputs = append(l.inputs, input) })
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.inputs = slices.DeleteFunc(l.inputs, func(other Input) bool { return other == input })
	}
}

// Subscription is a listener's place on a link.
type Subscription struct {
	link       *link
	place      host.Place
	subscriber Subscriber
}

// Listen subscribes to the input with this label, which need not exist yet.
func Listen(res *service.Resources, label string, subscriber Subscriber) *Subscription {
	place := host.Locate(res)
	l := linkOf(res, label)
	s := &Subscription{link: l, place: place, subscriber: subscriber}
	l.change(func() {
		l.subscriptions = slices.DeleteFunc(l.subscriptions, func(old *Subscription) bool {
			return place.Path != "" && old.place == place
		})
		l.subscriptions = append(l.subscriptions, s)
	})
	return s
}

// Check returns an error if no open input has the label, or if that input could never
// keep state in the changelog, which may be empty. Benthos builds a stream's
// input first, but an input resource perhaps only on first use.
func Check(res *service.Resources, label, changelog, repartition string) error {
	l := linkOf(res, label)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case len(l.inputs) == 0 && !res.HasInput(label):
		return fmt.Errorf("watermark.partitions_from: no kafka_franz input of this stream is labelled %q, and no redpanda input: "+
			"put `label: %s` beside the input's name. The input must be Tidemark's own. With Redpanda Connect's, "+
			"set watermark.source_mapping: root = @kafka_partition in place of partitions_from", label, label)
	case len(l.inputs) == 0 || changelog == "":
		return nil
	}
	return l.inputs[len(l.inputs)-1].CheckChangelog(changelog, repartition)
}

// Close unsubscribes. Assignments that the listener still holds are revoked soon after.
func (s *Subscription) Close() {
	l := s.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.subscriptions, s); i >= 0 {
		l.subscriptions = slices.Delete(l.subscriptions, i, i+1)
		l.publish()
	}
}

func (l *link) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	l.publish()
}

func (l *link) publish() {
	if len(l.inputs) == 0 {
		return
	}
	newest := len(l.inputs) - 1
	// Without listeners, inputs may share a label, as a broker's copies do.
	if len(l.subscriptions) > 0 {
		for _, old := range l.inputs[:newest] {
			old.Supersede()
		}
	}
	subscribers := make([]Subscriber, len(l.subscriptions))
	for i, s := range l.subscriptions {
		subscribers[i] = s.subscriber
	}
	l.inputs[newest].SetSubscribers(subscribers)
}
