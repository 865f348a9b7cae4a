package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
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

func copyWithUsers(from, to string, newUser func(user, region []byte) string) error {
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	err = eachLine(from, func(line []byte) error {
		before, rest, _ := bytes.Cut(line, []byte(`"user":"`))
		user, after, _ := bytes.Cut(rest, []byte(`"`))
		region, _, _ := bytes.Cut(bytes.TrimPrefix(after, []byte(`,"region":"`)), []byte(`"`))
		_, err := fmt.Fprintf(out, "%s\"user\":\"%s\"%s\n", before, newUser(user, region), after)
		return err
	})
	return errors.Join(err, out.Flush(), file.Sync(), file.Close())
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
