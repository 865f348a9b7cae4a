package main

import (
	"log"
	"time"
)

// measurement is one run of a job.
type measurement struct {
	events   int
	took     time.Duration
	memoryMB float64
}

func (m measurement) thousandsASecond() float64 { return float64(m.events) / m.took.Seconds() / 1000 }

// contender is a job of any engine, which can be run again and again.
type contender struct {
	name string
	run  func() (measurement, error)
	// results is the file or the folder that its last run wrote.
	results string

	rounds []measurement
}

func (c *contender) runRound() error {
	m, err := c.run()
	if err != nil {
		return err
	}
	log.Printf("%s: %.0fk/s, %.0f MB", c.name, m.thousandsASecond(), m.memoryMB)
	c.rounds = append(c.rounds, m)
	return nil
}

func (c *contender) speed() figure {
	f := figure{format: "%.0fk/s"}
	for _, m := range c.rounds {
		f.rounds = append(f.rounds, m.thousandsASecond())
	}
	return f
}

func (c *contender) memory() figure {
	f := figure{format: "%.0f MB"}
	for _, m := range c.rounds {
		f.rounds = append(f.rounds, m.memoryMB)
	}
	return f
}

// inTurn runs each contender once in every round, so that a slow spell of the machine hits them alike.
func inTurn(rounds int, contenders ...*contender) error {
	for range rounds {
		for _, c := range contenders {
			if err := c.runRound(); err != nil {
				return err
			}
		}
	}
	return nil
}
