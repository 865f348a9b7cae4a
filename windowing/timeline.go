package windowing

import (
	"iter"
	"slices"
	"sort"
)

// span is a cell or a record, which differ only in that a record has a revision.
type span[Revision any] struct {
	revision Revision
	Window
	events int64
	row    row
	// cache is a row that only saves work, or scratch. It is never stored.
	cache row
}

// timeline keeps one key's cells, or its records, in order of their ends.
//
// It is one list for as long as spans come roughly in order. If one would have
// to move many others aside, as in a file that is newest first, the list is cut
// into pages, so that no insertion costs a pass over them all.
type timeline[R any] struct {
	// last is the newest page. It is empty only if the timeline is.
	last []span[R]
	// earlier is nil, or has the other pages in order. None of them is empty.
	earlier *[][]span[R]
}

const (
	maxDisplaced = 96
	pageLength   = 64
)

func (l *timeline[R]) isEmpty() bool { return len(l.last) == 0 }

// newest takes a timeline that is not empty.
func (l *timeline[R]) newest() *span[R] { return &l.last[len(l.last)-1] }

// pageAfter is the page of the first span that ends after t, or else the last page.
func (l *timeline[R]) pageAfter(t int64) *[]span[R] {
	if l.earlier == nil {
		return &l.last
	}
	return l.page(l.pageNumber(t))
}

func (l *timeline[R]) pageNumber(t int64) int {
	pages := *l.earlier
	if pages[0][len(pages[0])-1].End > t {
		return 0
	}
	return sort.Search(len(pages), func(i int) bool { return pages[i][len(pages[i])-1].End > t })
}

func (l *timeline[R]) page(number int) *[]span[R] {
	if number == len(*l.earlier) {
		return &l.last
	}
	return &(*l.earlier)[number]
}

// indexAfter finds the first span of a page that ends after t.
func indexAfter[R any](page []span[R], t int64) int {
	// Events land near the last span, and windows begin near the first. Two at each end have been prefetched.
	last := len(page) - 1
	switch {
	case last < 0 || page[last].End <= t:
		return last + 1
	case last == 0 || page[last-1].End <= t:
		return last
	case page[0].End > t:
		return 0
	case page[1].End > t:
		return 1
	case page[last-2].End <= t:
		return last - 1
	}
	low, high := 2, last-2
	for low < high {
		if middle := (low + high) / 2; page[middle].End > t {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// after is the first span that ends after t, or nil. Like any pointer into a
// timeline, it is valid until a span is inserted or removed.
func (l *timeline[R]) after(t int64) *span[R] {
	page := *l.pageAfter(t)
	if i := indexAfter(page, t); i < len(page) {
		return &page[i]
	}
	return nil
}

// find gives the spans that end within a window, (Start, End], as far as the first page that has any goes.
func (l *timeline[R]) find(within Window) (page *[]span[R], from, to int) {
	page = l.pageAfter(within.Start)
	from = indexAfter(*page, within.Start)
	return page, from, from + indexAfter((*page)[from:], within.End)
}

// firstRun is what find finds, and whether that is all.
func (l *timeline[R]) firstRun(within Window) (run []span[R], isAll bool) {
	page, from, to := l.find(within)
	run = (*page)[from:to]
	return run, page == &l.last || to < len(*page) || l.after(run[len(run)-1].End).End > within.End
}

// in yields the spans that end within a window. For cells, these are the ones that the window holds.
func (l *timeline[R]) in(within Window) iter.Seq[*span[R]] {
	return func(yield func(*span[R]) bool) {
		for within.Start < within.End {
			run, isAll := l.firstRun(within)
			for i := range run {
				if !yield(&run[i]) {
					return
				}
			}
			if isAll {
				return
			}
			within.Start = run[len(run)-1].End
		}
	}
}

func (l *timeline[R]) insert(s span[R]) *span[R] {
	page := l.pageAfter(s.End)
	i := indexAfter(*page, s.End)
	if len(*page)-i > maxDisplaced {
		l.splitPage(s.End)
		return l.insert(s)
	}
	*page = slices.Insert(*page, i, s)
	return &(*page)[i]
}

// splitPage replaces the page after t with short ones.
func (l *timeline[R]) splitPage(t int64) {
	var pages [][]span[R]
	for chunk := range slices.Chunk(*l.pageAfter(t), pageLength) {
		pages = append(pages, slices.Clone(chunk))
	}
	last := len(pages) - 1
	*l.pageAfter(t) = pages[last]
	if l.earlier == nil {
		l.earlier = new(pages[:last])
	} else {
		*l.earlier = slices.Insert(*l.earlier, l.pageNumber(pages[0][len(pages[0])-1].End-1), pages[:last]...)
	}
}

// remove drops the spans that end within a window, after showing each to release.
func (l *timeline[R]) remove(within Window, release func(*span[R])) {
	for {
		page, from, to := l.find(within)
		for i := from; i < to; i++ {
			release(&(*page)[i])
		}
		if l.earlier == nil || from == to || to-from < len(*page) {
			*page = cut(*page, from, to)
		} else {
			l.dropPage(l.pageNumber(within.Start))
		}
		if page == &l.last || from == to {
			return
		}
	}
}

func (l *timeline[R]) dropPage(number int) {
	pages := *l.earlier
	if number == len(pages) {
		number--
		l.last = pages[number]
	}
	pages[number] = nil
	*l.earlier = cut(pages, number, number+1)
	if len(*l.earlier) == 0 {
		l.earlier = nil
	}
}
