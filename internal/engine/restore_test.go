package engine_test

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/wire"
)

// storedWorkload is a workload that has run for a while, and what it stored.
func storedWorkload(t testing.TB, seed uint8) (*workload, store) {
	w := newWorkload(t, uint64(seed))
	w.config.Watermark.MaxJump, w.config.Watermark.AdaptiveQuantile = w.sometimes(10, 20), pick(w, 0, 0.9)
	r := newRig(t, w.config)
	for range 25 {
		r.Apply(w.event(w.next()))
	}
	r.commit()
	return w, r.store
}

// useDamaged restores a store and, unless that is refused, puts the engine through everything.
func useDamaged(t testing.TB, w workload, damaged store) (refused bool) {
	encoder, results := emit.NewEncoder(&w.config), 0
	e := newEngine(t, w.config, true, func(r *engine.Result) {
		if results++; len(encoder.Append(nil, r)) > 1<<16 || results > 100_000 {
			t.Fatalf("results without end, or a huge one, from %q", damaged)
		}
	})
	if damaged.restore(e) != nil {
		return true
	}
	inspect := func() {
		e.Explain()
		e.Unreported()
		_ = maps.Collect(e.Open())
		e.Changes(discardChange)
	}
	inspect()
	for range 8 {
		e.Apply(w.event(w.next()))
	}
	inspect()
	e.Flush()
	inspect()
	e.RaiseWatermark(math.MaxInt64)
	e.Flush()
	inspect()
	return false
}

// withNumber puts a number in place of the varint that starts at an index.
func withNumber(value string, index int, number int64) string {
	in := wire.NewReader([]byte(value[index:]))
	in.Int()
	return string(append(wire.AppendInts([]byte(value[:index]), number), in.Rest()...))
}

// TestDamageIsRefusedOrHarmless drops, doubles, cuts and alters stored entries.
func TestDamageIsRefusedOrHarmless(t *testing.T) {
	refused, accepted := 0, 0
	for seed := range 60 {
		w, sound := storedWorkload(t, uint8(seed))
		require.False(t, useDamaged(t, *w, sound))
		keys := slices.Sorted(maps.Keys(sound))
		for range 40 {
			damaged, key := maps.Clone(sound), pick(w, keys...)
			value := sound[key]
			at := w.IntN(len(value))
			switch w.IntN(8) {
			case 0:
				delete(damaged, key)
			case 1:
				damaged[key] = sound[pick(w, keys...)]
			case 2:
				damaged[key] = value[:at]
			case 3:
				damaged[key[:w.IntN(len(key))]+string(rune(w.IntN(128)))] = value
			case 4:
				damaged[key] = withNumber(value, at, wire.NewReader([]byte(value[at:])).Int()+int64(w.units(-20, 20)))
			default:
				damaged[key] = withNumber(value, at, pick(w, 0, 1, 2, 3, -1, 1<<40, math.MaxInt64, math.MaxInt64-1, math.MinInt64, math.MinInt64+1, int64(w.Uint64())))
			}
			if useDamaged(t, *w, damaged) {
				refused++
			} else {
				accepted++
			}
		}
	}
	require.Positive(t, refused)
	require.Positive(t, accepted)
}

// FuzzRestore replaces one entry of a sound store. An empty value deletes it.
func FuzzRestore(f *testing.F) {
	for seed := range uint8(12) {
		_, sound := storedWorkload(f, seed)
		for _, key := range slices.Sorted(maps.Keys(sound))[len(sound)-3:] {
			f.Add(seed, []byte(key), []byte(sound[key]))
		}
	}
	f.Fuzz(func(t *testing.T, seed uint8, key, value []byte) {
		w, damaged := storedWorkload(t, seed)
		if damaged[string(key)] = string(value); len(value) == 0 {
			delete(damaged, string(key))
		}
		if len(value) < 1<<10 {
			useDamaged(t, *w, damaged)
		}
	})
}

func TestADamagedEndOfEmptyWindowsIsBounded(t *testing.T) {
	windows := tumbling(time.Second)
	windows.EmptyFor = 3 * time.Second
	r := newRig(t, configOf(windows))
	r.Apply(eventOf(&r.config, "", 0, ""))
	r.RaiseWatermark(second)
	r.commit()
	r.take()

	keys := r.store.under("wr")
	require.Len(t, keys, 1)
	r.store[keys[0]] = withNumber(r.store[keys[0]], 2, math.MaxInt64) // After the kind and the empty key.
	r.open()
	r.RaiseWatermark(1000 * second)
	require.Len(t, r.take(), 3)
}
