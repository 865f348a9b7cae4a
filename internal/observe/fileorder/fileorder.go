// Package fileorder tells when events come in the order of an export, and not in that of their arrival.
// Most of them are then late, and no delay is the remedy.
package fileorder

import (
	"bytes"
	"slices"
)

// Order is how a file is sorted.
type Order uint8

// The orders.
const (
	// ByArrival is also what is said of too few events.
	ByArrival Order = iota
	NewestFirst
	ByKey
	// Restarting is any other order in which time starts over.
	Restarting
)

const (
	minEvents  = 4
	maxSamples = 128
	// maxKeys bounds memory. A file is taken to be sorted by key if that many keys came in runs.
	maxKeys = 4096
)

// Detector takes constant time for an event. Its zero value is ready.
type Detector struct {
	events int64
	// samples has the stamp of every event whose number is a multiple of 1<<strideBits.
	samples    []int64
	strideBits uint

	key []byte
	// pastKeys have had their run. It is dropped once one returns, which a stream's keys soon do.
	pastKeys   map[string]bool
	keyRuns    int64
	keysReturn bool
}

// See takes the next event.
func (d *Detector) See(stamp int64, key []byte) {
	if d.events&(1<<d.strideBits-1) == 0 {
		d.sample(stamp)
	}
	d.events++
	if !d.keysReturn && !bytes.Equal(key, d.key) {
		d.startRun(key)
	}
}

// SeeStamps is See for a run of events that have no keys, or that come once NeedsKeys is false.
func (d *Detector) SeeStamps(stamps []int64) {
	for end := d.events + int64(len(stamps)); ; d.events++ {
		stride := int64(1) << d.strideBits
		if d.events = min((d.events+stride-1)&-stride, end); d.events == end {
			return
		}
		d.sample(stamps[int64(len(stamps))-(end-d.events)])
	}
}

// NeedsKeys is false once the keys have shown that they are not what the file is sorted by.
func (d *Detector) NeedsKeys() bool { return !d.keysReturn }

func (d *Detector) sample(stamp int64) {
	if len(d.samples) == maxSamples {
		for i := range maxSamples / 2 {
			d.samples[i] = d.samples[2*i]
		}
		d.samples = d.samples[:maxSamples/2]
		d.strideBits++
	}
	d.samples = append(d.samples, stamp)
}

func (d *Detector) startRun(key []byte) {
	if d.pastKeys[string(key)] {
		d.keysReturn, d.pastKeys = true, nil
		return
	}
	if d.pastKeys == nil {
		d.pastKeys = map[string]bool{}
	}
	if len(d.pastKeys) < maxKeys {
		d.pastKeys[string(key)] = true
	}
	d.key = append(d.key[:0], key...)
	d.keyRuns++
}

// Order is worth asking for only when many events were far behind.
func (d *Detector) Order() Order {
	if d.events < minEvents {
		return ByArrival
	}
	rises, falls := 0, 0
	for i, stamp := range d.samples[1:] {
		if stamp > d.samples[i] {
			rises++
		} else if stamp < d.samples[i] {
			falls++
		}
	}
	switch {
	case falls > 1 && falls >= 9*rises:
		return NewestFirst
	case falls > 0 && !d.keysReturn && d.keyRuns > 1 && d.events >= 2*d.keyRuns:
		return ByKey
	case d.restarts():
		return Restarting
	}
	return ByArrival
}

// restarts looks for two stamps of the later half and then two of the earlier, which one wrong clock cannot cause.
func (d *Detector) restarts() bool {
	median := slices.Sorted(slices.Values(d.samples))[len(d.samples)/2]
	for s := d.samples; len(s) >= 4; s = s[1:] {
		if min(s[0], s[1]) >= median && max(s[2], s[3]) < median {
			return true
		}
	}
	return false
}

// The ways to the batch answer, for Advice.
const (
	OfWindow = "`connect reconcile CONFIG --events FILE --batch answer.jsonl`"
	OfQuery  = "`connect sql --batch SCRIPT`"
)

// Advice says how the file is ordered, and how to get the batch answer with a command. It is empty for ByArrival.
func (o Order) Advice(command string) string {
	if o == ByArrival {
		return ""
	}
	how := [...]string{
		NewestFirst: "are ordered newest first",
		ByKey:       "are sorted by key",
		Restarting:  "are not in time order: time starts over, as in a file that is sorted by another column or made of several exports",
	}[o]
	return "The events " + how + ". A stream needs the order of arrival, so it finds many of them late, and a longer delay is not the remedy. " +
		"For the batch answer, in which no event is late, run " + command + ", or sort the file by time, oldest first."
}

// Tables has a detector for each table of a run.
type Tables []Detector

// Of is the detector of a table. It is valid until the next call.
func (t *Tables) Of(table int) *Detector {
	for len(*t) <= table {
		*t = append(*t, Detector{})
	}
	return &(*t)[table]
}

// Advice is that of the first table in an export's order, if a tenth of all events were late.
func (t *Tables) Advice(late, received int64, command string) string {
	for i := range *t {
		if order := (*t)[i].Order(); order != ByArrival && late > 0 && 10*late >= received {
			return order.Advice(command)
		}
	}
	return ""
}
