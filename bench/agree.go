package main

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"log"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// digest sums a hash of each result, so that their order does not matter.
type digest struct{ results, hash uint64 }

// column is a field of a result, spelt the same for every engine.
type column struct {
	name, text string
	number     float64
}

var digestSeed = maphash.MakeSeed()

// sameResults compares two files of JSON lines, or folders of such files.
func sameResults(ourPath, theirPath string) error {
	var ours, theirs digest
	var ourErr, theirErr error
	var reading sync.WaitGroup
	reading.Go(func() { ourErr = ours.addFiles(ourPath) })
	reading.Go(func() { theirErr = theirs.addFiles(theirPath) })
	reading.Wait()
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}
	if ours != theirs || ours.results == 0 {
		return fmt.Errorf("the %d results in %s differ from the %d in %s", ours.results, ourPath, theirs.results, theirPath)
	}
	log.Printf("all %d results agree", ours.results)
	return nil
}

func (d *digest) addFiles(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return eachLine(path, d.add)
	})
}

// add takes an object of plain strings and numbers. encoding/json would take longer than the jobs do.
func (d *digest) add(line []byte) error {
	var columns uint64
	for member := range strings.SplitSeq(strings.Trim(string(line), "{}"), ",") {
		name, value, _ := strings.Cut(member, ":")
		name = strings.Trim(name, `"`)
		if name == "window_id" || name == "timing" || name == "revision" { // Only event_window has these.
			continue
		}
		c, err := canonical(name, value)
		if err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
		columns += maphash.Comparable(digestSeed, c)
	}
	d.results++
	d.hash += maphash.Comparable(digestSeed, columns) // Hashed again, or two results could swap a column.
	return nil
}

// canonical gives the bounds of a window in milliseconds. It rounds numbers to
// thousandths, the finest scale of any job, since the tuned Flink jobs add floats.
func canonical(name, value string) (column, error) {
	text, isText := strings.CutPrefix(strings.TrimSuffix(value, `"`), `"`)
	switch {
	case isText && strings.HasPrefix(name, "window_"):
		at, err := time.Parse(time.RFC3339, strings.TrimSuffix(strings.Replace(text, " ", "T", 1), "Z")+"Z")
		return column{name: name, number: math.Round(float64(at.UnixMilli()) * 1000)}, err
	case isText:
		return column{name: name, text: value}, nil
	}
	number, err := strconv.ParseFloat(value, 64)
	return column{name: name, number: math.Round(number * 1000)}, err
}
