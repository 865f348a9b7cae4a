package watermark_test

import (
	"fmt"
	"time"

	"example.com/tidemark/watermark"
)

// The slower of two partitions holds the watermark, until it has been idle for the timeout.
func Example() {
	tracker := watermark.NewTracker(&watermark.Config{ExpectedSources: 2, IdleTimeout: time.Minute})
	observe := func(source string, minute int) {
		stamp := time.Date(2026, 6, 27, 10, minute, 0, 0, time.UTC).UnixNano()
		tracker.Observe([]byte(source), stamp, stamp)
	}
	show := func() {
		if now := tracker.Watermark(); now == watermark.None {
			fmt.Println("none")
		} else {
			fmt.Println(time.Unix(0, now).UTC().Format("15:04"))
		}
	}

	observe("p0", 5)
	show()
	observe("p1", 3)
	show()
	tracker.Tick(30 * time.Second)
	observe("p0", 6)
	show()
	tracker.Tick(time.Minute)
	show()
	// Output:
	// none
	// 10:03
	// 10:03
	// 10:06
}
