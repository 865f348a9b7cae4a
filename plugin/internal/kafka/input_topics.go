package kafka

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
)

// topicChoice is the topics and partitions that an input's config names.
type topicChoice struct {
	selections []selection
	topics     []string
	patterns   patterns
}

func parseTopicChoice(f *fields, grouped bool) (c topicChoice) {
	c.patterns = patterns{include: f.patterns("regexp_topics_include"), exclude: f.patterns("regexp_topics_exclude")}
	if f.flag("regexp_topics") {
		c.patterns.include = append(c.patterns.include, f.patterns("topics")...)
	} else if c.patterns.isSet() && len(field(f, f.conf.FieldStringList, "topics")) > 0 {
		f.fail("topics", errors.New(topicsOrPatterns))
	}
	if c.patterns.isSet() {
		return c
	}
	if len(c.patterns.exclude) > 0 {
		f.fail("regexp_topics_exclude", errors.New("needs regexp_topics_include"))
	}
	for _, item := range f.list("topics") {
		s, err := parseSelection(item)
		if err != nil {
			f.fail("topics", err)
		} else if !s.whole && grouped {
			f.fail("topics", fmt.Errorf("%q names partitions, which is for the consumer_group to do", item))
		}
		c.selections = append(c.selections, s)
		if !slices.Contains(c.topics, s.topic) {
			c.topics = append(c.topics, s.topic)
		}
	}
	return c
}

const topicsOrPatterns = "set either topics or regexp_topics_include"

// subscription tells a consumer group what to share out.
func (c *topicChoice) subscription() []kgo.Opt {
	if !c.patterns.isSet() {
		return []kgo.Opt{kgo.ConsumeTopics(c.topics...)}
	}
	return []kgo.Opt{kgo.ConsumeRegex(), kgo.ConsumeTopics(texts(c.patterns.include)...), kgo.ConsumeExcludeTopics(texts(c.patterns.exclude)...)}
}

// patterns match anywhere in a topic's name, as the group's client has it.
type patterns struct{ include, exclude []*regexp.Regexp }

func (p patterns) isSet() bool { return len(p.include) > 0 }

func (p patterns) match(topic string) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(topic) }
	return slices.ContainsFunc(p.include, matches) && !slices.ContainsFunc(p.exclude, matches)
}

func texts(patterns []*regexp.Regexp) (list []string) {
	for _, pattern := range patterns {
		list = append(list, pattern.String())
	}
	return list
}

func (f *fields) patterns(name string) (compiled []*regexp.Regexp) {
	for _, text := range field(f, f.conf.FieldStringList, name) {
		pattern, err := regexp.Compile(text)
		if err != nil {
			f.fail(name, err)
			continue
		}
		compiled = append(compiled, pattern)
	}
	return compiled
}

// selection is one item of topics.
type selection struct {
	topic       string
	whole       bool
	first, last int32
	offset      int64
}

func parseSelection(item string) (selection, error) {
	topic, rest, partial := strings.Cut(item, ":")
	s := selection{topic: topic, whole: !partial, offset: partitions.NoOffset}
	if s.whole {
		return s, nil
	}
	span, offset, hasOffset := strings.Cut(rest, ":")
	from, to, isRange := strings.Cut(span, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 31)
	last, lastErr := strconv.ParseUint(to, 10, 31)
	var offsetErr error
	if hasOffset {
		var n uint64
		n, offsetErr = strconv.ParseUint(offset, 10, 63)
		s.offset = int64(n)
	}
	if topic == "" || first > last || errors.Join(firstErr, lastErr, offsetErr) != nil {
		return s, fmt.Errorf("%q is not like orders, orders:0, orders:0-5 or orders:0:100", item)
	}
	s.first, s.last = int32(first), int32(last)
	return s, nil
}

func (s selection) has(id partitions.ID) bool {
	return s.topic == id.Topic && (s.whole || s.first <= id.Partition && id.Partition <= s.last)
}

// selected returns the chosen partitions of topics, in order.
func (c *topicChoice) selected(topics map[string]topicInfo) (chosen []partitions.ID) {
	for name, topic := range topics {
		for number := range int32(len(topic.Partitions)) {
			id := partitions.ID{Topic: name, Partition: number}
			if c.patterns.isSet() || slices.ContainsFunc(c.selections, func(s selection) bool { return s.has(id) }) {
				chosen = append(chosen, id)
			}
		}
	}
	slices.SortFunc(chosen, partitions.ID.Compare)
	return chosen
}

func (c *topicChoice) checkListed(topics map[string]topicInfo) error {
	for _, s := range c.selections {
		if count := len(topics[s.topic].Partitions); !s.whole && int(s.last) >= count {
			return fmt.Errorf("topics: %q has no partition %d, its last is %d", s.topic, s.last, count-1)
		}
	}
	return nil
}

// statedOffset is the one that topics gives a partition, or NoOffset.
func (c *topicChoice) statedOffset(id partitions.ID) int64 {
	for _, s := range slices.Backward(c.selections) {
		if s.has(id) {
			return s.offset
		}
	}
	return partitions.NoOffset
}
