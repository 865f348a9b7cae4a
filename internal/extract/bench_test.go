package extract

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"

	"example.com/tidemark/internal/engine"
)

// purchases reads what the comparison with Flink does.
var purchases = settings{
	timestamp: "root = this.ts", key: "root = this.user", lines: true,
	aggregates: []agg{
		{kind: "count"}, {kind: "sum", value: "root = this.amount"}, {kind: "min", value: "root = this.amount"}, {kind: "max", value: "root = this.amount"},
	},
}

// ordinaryJob has a check, a key of two fields and a method.
func ordinaryJob() settings {
	job := purchases
	job.key = "root = [this.region, this.user.uppercase()]"
	job.aggregates = append([]agg{{kind: "count", check: "this.amount > 10"}}, job.aggregates[1:]...)
	return job
}

func purchaseLines(count int) service.MessageBatch {
	random := rand.New(rand.NewPCG(1, 2))
	var lines []byte
	for i := range count {
		at := time.UnixMilli(1767225600000 + int64(i-random.IntN(5000))).UTC().Format("2006-01-02T15:04:05.000Z")
		lines = fmt.Appendf(lines, `{"id":%d,"ts":%q,"user":"u%d","region":%q,"page":%q,"amount":%.2f}`+"\n", 1_000_000+i, at, random.IntN(10_000),
			[]string{"us-east-1", "eu-north-1"}[random.IntN(2)], []string{"/home/offers", "/search/results", "/cart/items"}[random.IntN(3)], 200*random.Float64())
	}
	return service.MessageBatch{service.NewMessage(lines)}
}

func TestTheFastPathDoesNotAllocateForEachEvent(t *testing.T) {
	read := func(s settings) *readTask {
		x, batch := New(s.config(t), nil), purchaseLines(200)
		collect(x, batch...)
		p := newReadTask(x.plan, x.warnings)
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			p.reset()
			p.spans = (&splitter{batch: batch, lines: true}).next(p.spans)
			p.read()
		}))
		return p
	}
	assert.Len(t, read(purchases).packed.Times(), 200)
	assert.Len(t, read(ordinaryJob()).packed.Times(), 200)

	bySource := purchases
	bySource.source = "root = this.region"
	events := read(bySource).events
	assert.Len(t, events, 200)
	assert.NoError(t, events[199].Err)
}

func BenchmarkEach(b *testing.B) {
	whole, slow := purchases, purchases
	whole.lines, slow.key = false, "root = this.user.reverse()"
	for _, c := range []struct {
		name     string
		settings settings
		lines    int
	}{{"chunk", purchases, 2000}, {"message", whole, 1}, {"compiled", ordinaryJob(), 2000}, {"bloblang", slow, 2000}} {
		b.Run(c.name, func(b *testing.B) {
			x, batch := New(c.settings.config(b), nil), purchaseLines(c.lines)
			b.ReportAllocs()
			for b.Loop() {
				x.EachUntaken(batch, func(run *engine.Packed, _ int) int { return len(run.Times()) }, func(_ *service.Message, events []engine.Event) {
					if events[0].Err != nil {
						b.Fatal(events[0].Err)
					}
				})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*c.lines), "ns/event")
		})
	}
}
