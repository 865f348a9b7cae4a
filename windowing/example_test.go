package windowing_test

import (
	"fmt"
	"log"
	"maps"
	"slices"
	"time"

	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

func tenPast(minutes int) int64 {
	return time.Date(2026, 6, 27, 10, minutes, 0, 0, time.UTC).UnixNano()
}

func clock(t int64) string { return time.Unix(0, t).UTC().Format("15:04") }

func show(r *windowing.Result) {
	fmt.Printf("%s-%s %s %s %s\n", clock(r.Start), clock(r.End), r.Key, r.AppendValue(nil, 0), r.Timing)
}

// Revenue every five minutes, from orders that arrive up to two minutes out of order.
func Example() {
	plan, err := windowing.NewPlan(windowing.Config{
		Kind:       windowing.Tumbling,
		Size:       windowing.Period{Duration: 5 * time.Minute},
		Aggregates: []windowing.Aggregate{{Type: "sum"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	windows := plan.NewWindows()
	tracker := watermark.NewTracker(&watermark.Config{Delay: 2 * time.Minute})

	for _, order := range []struct {
		minute int
		amount string
	}{{4, "19.90"}, {6, "5.00"}, {2, "39.80"}, {8, "7.50"}, {3, "100.00"}} {
		amount, err := windowing.ParseDecimal([]byte(order.amount))
		if err != nil {
			log.Fatal(err)
		}
		event := windowing.Event{Time: tenPast(order.minute), Key: []byte("eu"), Values: []windowing.Value{windowing.Number(amount)}}
		outcome, err := windows.Add(&event, show)
		if err != nil {
			log.Fatal(err)
		}
		if outcome == windowing.Late {
			fmt.Println("late:", clock(event.Time))
		}
		tracker.Observe(nil, event.Time, event.Time)
		windows.Advance(tracker.Watermark(), show)
	}
	windows.Flush(show)
	// Output:
	// 10:00-10:05 eu 59.70 on_time
	// late: 10:03
	// 10:05-10:10 eu 12.50 flush
}

// A session goes on after a restart, from changes kept in a map.
func ExampleWindows_Restore() {
	stored := map[string][]byte{}
	run := func(minutes ...int) {
		plan, err := windowing.NewPlan(windowing.Config{
			Kind: windowing.Session, Gap: 10 * time.Minute, Aggregates: []windowing.Aggregate{{Type: "count"}},
		})
		if err != nil {
			log.Fatal(err)
		}
		windows := plan.NewWindows()
		windows.TrackChanges()
		for _, key := range slices.Sorted(maps.Keys(stored)) {
			if err := windows.Restore([]byte(key), stored[key]); err != nil {
				log.Fatal(err)
			}
		}

		for _, minute := range minutes {
			event := windowing.Event{Time: tenPast(minute), Key: []byte("visitor"), Values: []windowing.Value{windowing.Present()}}
			if _, err := windows.Add(&event, show); err != nil {
				log.Fatal(err)
			}
			windows.Advance(event.Time, show)
		}
		windows.Changes(func(key, value []byte) {
			if value == nil {
				delete(stored, string(key))
			} else {
				stored[string(key)] = slices.Clone(value)
			}
		})
	}
	run(0, 4)
	run(12, 40)
	// Output:
	// 10:00-10:22 visitor 3 on_time
}

// Values are read as numbers and lists, with no JSON in between.
func ExampleResult_Number() {
	plan, err := windowing.NewPlan(windowing.Config{
		Kind:       windowing.Tumbling,
		Size:       windowing.Period{Duration: time.Hour},
		Aggregates: []windowing.Aggregate{{Type: "sum"}, {Type: "stddev"}, {Type: "top", K: 1}},
	})
	if err != nil {
		log.Fatal(err)
	}
	windows := plan.NewWindows()
	for i, product := range []string{`"tea"`, `"jam"`, `"tea"`} {
		price := windowing.Number(windowing.NewDecimal(int64(250*(i+1)), 2))
		event := windowing.Event{Time: tenPast(i), Values: []windowing.Value{price, price, windowing.JSON([]byte(product))}}
		if _, err := windows.Add(&event, show); err != nil {
			log.Fatal(err)
		}
	}
	windows.Flush(func(r *windowing.Result) {
		cents, scale, _ := r.Number(0).Units()
		fmt.Println(cents, scale, r.Number(1).Float64())
		for product, count := range r.Elements(2) {
			fmt.Println(product, count)
		}
	})
	// Output:
	// 1500 2 2.5
	// "tea" 2
}
