package consumer

import (
	"slices"
	"sort"
)

// offsetCounts counts the messages made from each record. Its spans are in order of
// offset, and a batch that no processor has changed takes one.
type offsetCounts []span

// span is the records from first up to end, which each made this many messages.
type span struct{ first, end, messages int64 }

// search finds the first span that ends after an offset.
func (c offsetCounts) search(offset int64) int {
	if offset >= c.end() {
		return len(c)
	}
	return sort.Search(len(c), func(i int) bool { return c[i].end > offset })
}

// end is the offset after the furthest record, or 0.
func (c offsetCounts) end() int64 {
	if len(c) == 0 {
		return 0
	}
	return c[len(c)-1].end
}

func (c offsetCounts) count(offset int64) int64 {
	if i := c.search(offset); i < len(c) && c[i].first <= offset {
		return c[i].messages
	}
	return 0
}

// add counts one more message of a record, and returns how many that makes.
func (c *offsetCounts) add(offset int64) int64 {
	spans := *c
	if last := len(spans) - 1; last >= 0 && spans[last].end == offset && spans[last].messages == 1 {
		spans[last].end++
		return 1
	}
	i := spans.search(offset)
	j, record := i, span{offset, offset + 1, 1}
	var before, after span
	if i < len(spans) && spans[i].first <= offset {
		old := spans[i]
		before, after = span{old.first, offset, old.messages}, span{offset + 1, old.end, old.messages}
		j, record.messages = i+1, old.messages+1
	}
	if i > 0 && spans[i-1].end == offset && spans[i-1].messages == record.messages {
		i--
		record.first = spans[i].first
	}
	if j < len(spans) && spans[j].first == offset+1 && spans[j].messages == record.messages {
		record.end = spans[j].end
		j++
	}
	pieces := slices.DeleteFunc([]span{before, record, after}, func(s span) bool { return s.first == s.end })
	*c = slices.Replace(spans, i, j, pieces...)
	return record.messages
}

// forget drops the records before an offset.
func (c *offsetCounts) forget(offset int64) {
	*c = (*c)[c.search(offset):]
	if len(*c) > 0 {
		(*c)[0].first = max((*c)[0].first, offset)
	}
}

// truncate drops the records from an offset on.
func (c *offsetCounts) truncate(offset int64) {
	*c = slices.DeleteFunc(*c, func(s span) bool { return s.first >= offset })
	if n := len(*c); n > 0 {
		(*c)[n-1].end = min((*c)[n-1].end, offset)
	}
}
