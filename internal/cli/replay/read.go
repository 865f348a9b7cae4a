package replay

import (
	"errors"
	"io"
	"math"
	"runtime"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/extract/eventfile"
)

// File is a file of events, in the order of their arrival.
type File interface {
	io.ReadCloser
	// Name is what @path gives.
	Name() string
}

// Input is files that are read one after another, and how to read them.
type Input struct {
	Files   []File
	Options eventfile.Options
	// Table names the table of a query that they feed. If it is empty, the config tells each message's.
	Table string
	// ColumnsIfNoHeader are the names for a CSV whose first rows do not have them, since Flink writes no header.
	ColumnsIfNoHeader []string
	// Metadata maps a name of metadata to the field that holds it.
	Metadata map[string]string
	// Preprocess runs the processors that stand before the component.
	Preprocess bool
}

// Receiver takes what Read finds, on the goroutine that called Read.
type Receiver interface {
	// Events borrows some events of one file. Its name is empty if only one is read.
	Events(file string, events []engine.Event)
	// EndChunk follows the events of one chunk. isWaiting says that the next has not been read yet.
	EndChunk(isWaiting bool) error
	// EndTable says that a table has had its last row.
	EndTable(table int)
}

// packedReceiver is a Receiver that gives the events straight to an engine, and so can take the fast path.
type packedReceiver interface {
	Receiver
	// Packed is Engine.ApplyPacked. The events that it leaves come to Events.
	Packed(events *engine.Packed, from int) (next int)
}

// Read takes the inputs through the job's mappings, on every core. It always goes on with the
// table that is furthest behind in event time, so that a join holds no more than in live running.
// The notes are what a pipeline would warn of.
func (j *Job) Read(inputs []Input, to Receiver) (notes []string, err error) {
	var warnings warningList
	done := make(chan struct{})
	defer close(done)
	var feeds []*feed
	var fastPath extract.FastPath
	if packed, ok := to.(packedReceiver); ok {
		fastPath = packed.Packed
	}
	for _, input := range inputs {
		f, err := j.newFeed(input, fastPath, warnings.logger())
		if err != nil {
			return nil, err
		}
		f.namesFiles = len(inputs) > 1 || len(input.Files) > 1
		feeds = append(feeds, f)
		go f.produce(done)
	}
	for open := slices.Clone(feeds); len(open) > 0; {
		behind := 0
		for i, f := range open {
			if f.newest < open[behind].newest {
				behind = i
			}
		}
		switch err := open[behind].deliver(to); {
		case errors.Is(err, io.EOF):
			open = slices.Delete(open, behind, behind+1)
		case err != nil:
			return nil, err
		}
	}
	for _, f := range feeds {
		f.extractor.Finish()
		notes = append(notes, f.reader.notes...)
	}
	return append(notes, warnings.lines...), nil
}

// anyTable is feed.table when the messages say which table they are of, or there are no tables.
const anyTable = -1

// feed is one input on its way to the receiver.
type feed struct {
	reader     *messageReader
	extractor  *extract.Extractor
	fastPath   extract.FastPath
	table      int
	namesFiles bool
	// ahead has the chunks in order, each being read on a goroutine of its own.
	ahead chan *chunk
	// newest is the latest event time that has been delivered.
	newest int64
}

type chunk struct {
	messages service.MessageBatch
	source   eventfile.Chunk
	file     string
	err      error
	// ready is closed once the messages have been read. forget is then set, unless that was left for their turn.
	ready  chan struct{}
	forget func()
}

// maxChunksAhead bounds the memory of an input on a machine with many cores.
const maxChunksAhead = 16

func (j *Job) newFeed(input Input, fastPath extract.FastPath, log *service.Logger) (*feed, error) {
	f := &feed{table: anyTable, newest: math.MinInt64}
	settings, topic := *j.Config, j.topic
	settings.Read.UnarchiveLines = true
	if fastPath == nil {
		settings.NewPrefix = nil
	} else {
		f.fastPath = f.ofOwnTable(fastPath)
	}
	if settings.PartitionsFrom != "" { // The events come from files, in which a field names the partition.
		settings.Read.Source, settings.PartitionsFrom = partitionMapping, ""
	}
	if input.Table != "" {
		f.table = slices.IndexFunc(j.Engine.Tables, func(t engine.Table) bool { return t.Name == input.Table })
		topic = j.Engine.Tables[f.table].Topics[0]
		readOnly(&settings, f.table)
	}
	var err error
	f.reader, err = newMessageReader(&settings, j.upstream, topic, input)
	f.extractor = extract.New(&settings, log)
	ahead := min(2*runtime.GOMAXPROCS(0), maxChunksAhead)
	if f.extractor.Packs() { // Packed events are small, so the other cores may go on reading while one fires a window.
		ahead = maxChunksAhead
	}
	f.ahead = make(chan *chunk, ahead)
	return f, err
}

// ofOwnTable does for the events of a fast path what deliver does for the others.
func (f *feed) ofOwnTable(fastPath extract.FastPath) extract.FastPath {
	return func(events *engine.Packed, from int) int {
		events.Table = max(f.table, 0)
		next := fastPath(events, from)
		if f.table != anyTable && next > from {
			f.newest = max(f.newest, slices.Max(events.Times()[from:next]))
		}
		return next
	}
}

// readOnly makes the extractor see a query of one table, so that it need not ask each row for its table.
func readOnly(settings *config.Config, table int) {
	query := *settings.Query
	query.Tables = query.Tables[table : table+1]
	if newPrefix := settings.NewPrefix; newPrefix != nil {
		settings.NewPrefix = func(int) *operator.Prefix { return newPrefix(table) }
	}
	settings.Query, settings.Engine.Tables, settings.Read.Table = &query, settings.Engine.Tables[table:table+1], nil
}

func (f *feed) produce(done <-chan struct{}) {
	defer f.reader.close()
	for {
		c := &chunk{ready: make(chan struct{})}
		c.messages, c.err = f.reader.next()
		c.source = f.reader.latest
		if f.namesFiles {
			c.file = f.reader.builder.path
		}
		select {
		case f.ahead <- c:
		case <-done:
			return
		}
		if c.err != nil {
			return
		}
		go func() {
			if f.extractor.CanReadAhead(c.messages) {
				c.forget = f.extractor.ReadAhead(c.messages)
			}
			close(c.ready)
		}()
	}
}

// deliver hands on one chunk, or gives io.EOF.
func (f *feed) deliver(to Receiver) error {
	c := <-f.ahead
	if errors.Is(c.err, io.EOF) && f.table != anyTable {
		to.EndTable(f.table)
	}
	if c.err != nil {
		return c.err
	}
	<-c.ready
	f.extractor.EachUntaken(c.messages, f.fastPath, func(_ *service.Message, events []engine.Event) {
		if f.table != anyTable {
			for i := range events {
				events[i].Table = f.table
				if events[i].Err == nil {
					f.newest = max(f.newest, events[i].Time)
				}
			}
		}
		to.Events(c.file, events)
	})
	if c.forget != nil {
		c.forget()
	}
	c.source.Release()
	return to.EndChunk(len(f.ahead) == 0)
}
