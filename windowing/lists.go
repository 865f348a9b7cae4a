package windowing

import "slices"

// roomFor makes a list that is full longer by half. append would add a quarter, and
// so touch five times the memory on its way to a million keys. Doubling would
// leave too much spare room for the count of bytes to be near the heap.
func roomFor[T any](more int, items []T) []T {
	if len(items)+more <= cap(items) {
		return items
	}
	return append(make([]T, 0, len(items)*3/2+more), items...)
}

// cut removes items[from:to]. Short lists close up, and so keep their room;
// long ones give up their front, which costs nothing however much follows.
func cut[T any](items []T, from, to int) []T {
	if from == 0 && len(items) > 4 {
		return items[to:]
	}
	return slices.Delete(items, from, to)
}
