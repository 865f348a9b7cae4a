package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"log"
	"math"
	"sync"
	"time"
)

// result reads a line of either engine.
type result struct {
	Key string
	// Flink gives milliseconds, and Tidemark RFC 3339.
	Start, End  int64
	WindowStart time.Time `json:"window_start"`
	WindowEnd   time.Time `json:"window_end"`

	Count         int64
	Sum, Min, Max float64
}

// digest sums a hash of each result, so that their order does not matter.
type digest struct{ results, hash uint64 }

var digestSeed = maphash.MakeSeed()

// sameResults compares amounts to the cent, since Flink's job adds floats.
func sameResults(ourPath, flinkPath string) error {
	var ours, theirs digest
	var ourErr, theirErr error
	var reading sync.WaitGroup
	reading.Go(func() { ourErr = eachLine(ourPath, ours.add) })
	reading.Go(func() { theirErr = eachLine(flinkPath, theirs.add) })
	reading.Wait()
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}
	if ours != theirs || ours.results == 0 {
		return fmt.Errorf("our %d results differ from Flink's %d", ours.results, theirs.results)
	}
	log.Printf("all %d results agree", ours.results)
	return nil
}

func (d *digest) add(line []byte) error {
	var r result
	if err := json.Unmarshal(line, &r); err != nil {
		return err
	}
	if !r.WindowStart.IsZero() {
		r.Start, r.End = r.WindowStart.UnixMilli(), r.WindowEnd.UnixMilli()
	}
	cents := func(amount float64) int64 { return int64(math.Round(amount * 100)) }
	d.results++
	d.hash += maphash.Comparable(digestSeed, struct {
		key     string
		numbers [6]int64
	}{r.Key, [6]int64{r.Start, r.End, r.Count, cents(r.Sum), cents(r.Min), cents(r.Max)}})
	return nil
}
