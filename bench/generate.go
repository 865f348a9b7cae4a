package main

import (
	"bufio"
	"io"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	disorderMillis  = 5_000
	visitMillis     = 60_000
	mostActiveUsers = 5_000
	mostCents       = 19_999
	stampLayout     = "2006-01-02T15:04:05.000Z"
)

var (
	firstStamp = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	regions    = []string{"us-east-1", "us-west-2", "eu-west-1", "eu-north-1", "ap-south-1", "sa-east-1"}
	pages      = []string{
		"/home/offers", "/search/results", "/products/shoes", "/products/books",
		"/cart/items", "/checkout/pay", "/account/orders", "/help/returns",
	}
)

// generate writes events as JSON lines, the same ones for the same arguments.
//
// Event time advances 1 ms a line, and each event is stamped up to 5 s in the past,
// so none is late under a delay of 5 s. Users take turns: each is active for 60 s
// and then silent for at least as long, so sessions with a gap of 30 s open and close.
func generate(to io.Writer, count, users int) error {
	random := rand.New(rand.NewPCG(1, 1))
	// The active users are a stretch of this ring, which moves on by its own length in each visit.
	ring, active := random.Perm(users), min(users/2, mostActiveUsers)
	out := bufio.NewWriterSize(to, 1<<20)
	for id := range count {
		millis := id - random.IntN(disorderMillis)
		firstActive := (millis + visitMillis) * active / visitMillis // One visit is added, as millis starts below zero.
		user := ring[(firstActive+random.IntN(active))%users]
		cents := 1 + random.IntN(mostCents)

		line := strconv.AppendInt(append(out.AvailableBuffer(), `{"id":`...), int64(id), 10)
		line = firstStamp.Add(time.Duration(millis)*time.Millisecond).AppendFormat(append(line, `,"ts":"`...), stampLayout)
		line = strconv.AppendInt(append(line, `","user":"u`...), int64(user), 10)
		line = append(append(line, `","region":"`...), regions[random.IntN(len(regions))]...)
		line = append(append(line, `","page":"`...), pages[random.IntN(len(pages))]...)
		line = strconv.AppendFloat(append(line, `","amount":`...), float64(cents)/100, 'f', 2, 64)
		if _, err := out.Write(append(line, "}\n"...)); err != nil {
			return err
		}
	}
	return out.Flush()
}
