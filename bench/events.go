package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"
)

// input is a file of events.
type input struct {
	path   string
	events int
}

// input writes the file the first time that its size is asked for.
func (b *bench) input(events int) (input, error) {
	in := input{b.path(fmt.Sprint(events, ".jsonl")), events}
	if _, err := os.Stat(in.path); err == nil {
		return in, nil
	}
	log.Printf("writing %d events", events)
	return in, writeEventFile(in.path, events, b.keys)
}

// inputAndCopy gives the usual events, and a changed copy that lasts for one comparison.
func (b *bench) inputAndCopy(events int, copyChanged func(from, to string) error) (usual, changed input, err error) {
	usual, err = b.input(events)
	if err != nil {
		return usual, changed, err
	}
	changed = input{b.results("changed in"), events}
	return usual, changed, copyChanged(usual.path, changed.path)
}

// writeEventFile waits for the file to reach the disk, so that writing it slows no measurement.
func writeEventFile(path string, count, users int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(generate(file, count, users), file.Sync(), file.Close())
}

// spreadOverUsers copies events, giving each a user at random. In the usual
// input only 5,000 are active at a time, which would flatter a cache.
func spreadOverUsers(from, to string, users int) error {
	random := rand.New(rand.NewPCG(1, 2))
	return copyWithUsers(from, to, func(_, _ []byte) string { return fmt.Sprint("u", random.IntN(users)) })
}

// joinRegionsToUsers copies events, so that a key of the user alone has the groups of a key of both fields.
func joinRegionsToUsers(from, to string) error {
	return copyWithUsers(from, to, func(user, region []byte) string { return fmt.Sprintf("%s/%s", user, region) })
}

// restampInOrder copies events, each a millisecond after the last, so that every one moves the watermark.
func restampInOrder(from, to string) error {
	stamp := firstStamp
	return copyEvents(from, to, func(line []byte) string {
		before, rest, _ := bytes.Cut(line, []byte(`"ts":"`))
		stamp = stamp.Add(time.Millisecond)
		return fmt.Sprintf(`%s"ts":"%s%s`, before, stamp.Format(stampLayout), rest[len(stampLayout):])
	})
}

// addMixedFields copies events, with further fields that are not always a plain string or a number.
func addMixedFields(from, to string) error {
	random := rand.New(rand.NewPCG(1, 3))
	return copyEvents(from, to, func(line []byte) string {
		coupon := [...]string{"null", `"SPRING"`}[random.IntN(2)]
		return fmt.Sprintf(`%s,"paid":%t,"coupon":%s,"app":{"v":3}}`, line[:len(line)-1], random.IntN(2) == 0, coupon)
	})
}

func copyEvents(from, to string, change func(line []byte) string) error {
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	err = eachLine(from, func(line []byte) error {
		_, err := fmt.Fprintln(out, change(line))
		return err
	})
	return errors.Join(err, out.Flush(), file.Sync(), file.Close())
}

func copyWithUsers(from, to string, newUser func(user, region []byte) string) error {
	return copyEvents(from, to, func(line []byte) string {
		before, rest, _ := bytes.Cut(line, []byte(`"user":"`))
		user, after, _ := bytes.Cut(rest, []byte(`"`))
		region, _, _ := bytes.Cut(bytes.TrimPrefix(after, []byte(`,"region":"`)), []byte(`"`))
		return fmt.Sprintf(`%s"user":"%s"%s`, before, newUser(user, region), after)
	})
}

func eachLine(path string, visit func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if err := visit(lines.Bytes()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return lines.Err()
}
