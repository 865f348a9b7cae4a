package extract

import (
	"runtime"

	"github.com/redpanda-data/benthos/v4/public/service"
)

const (
	// tasksAheadPerCore keeps every core busy, while the events that wait still fit in the CPU's cache.
	tasksAheadPerCore = 4
	// maxTasksAhead bounds the memory that the events of very short lines could take.
	maxTasksAhead = 32
	// maxReadAheadBytes keeps several huge messages from being held as events at once.
	maxReadAheadBytes = 1 << 20
)

// parallelReader reads the tasks of one batch on several goroutines, and delivers them in order.
type parallelReader struct {
	extractor *Extractor
	rest      splitter
	// Each task goes into both queues. Any goroutine takes from unread, and only the deliverer from inOrder.
	unread, inOrder chan *readTask
}

func (x *Extractor) newParallelReader(rest splitter) *parallelReader {
	return &parallelReader{extractor: x, rest: rest, unread: make(chan *readTask, maxTasksAhead), inOrder: make(chan *readTask, maxTasksAhead)}
}

func (r *parallelReader) enqueue(task *readTask) {
	r.unread <- task
	r.inOrder <- task
}

func (r *parallelReader) fillQueue(length int) {
	for len(r.inOrder) < length && !r.rest.done() {
		r.enqueue(r.extractor.nextTask(&r.rest))
	}
}

func (t *readTask) readAndSignal() {
	t.read()
	t.ready <- struct{}{}
}

func (r *parallelReader) deliver(out *visitor) {
	defer close(r.unread)
	cores := runtime.GOMAXPROCS(0)
	length := min(tasksAheadPerCore*cores, maxTasksAhead)
	r.fillQueue(length)
	for range min(cores-1, len(r.unread)) {
		go func() {
			for task := range r.unread {
				task.readAndSignal()
			}
		}()
	}
	for len(r.inOrder) > 0 {
		next := <-r.inOrder
		r.await(next)
		r.extractor.deliver(next, out)
		r.fillQueue(length)
	}
}

// await reads other tasks until this one is ready, so that the deliverer's core is never idle.
func (r *parallelReader) await(task *readTask) {
	for len(task.ready) == 0 {
		select {
		case <-task.ready:
			return
		case other := <-r.unread:
			other.readAndSignal()
		}
	}
	<-task.ready
}

// CanReadAhead reports a batch that is one large message of lines, which may be read before its turn.
func (x *Extractor) CanReadAhead(batch service.MessageBatch) bool {
	if !x.plan.lines || x.plan.ordered || len(batch) != 1 || !batch[0].HasBytes() {
		return false
	}
	text, _ := batch[0].AsBytes() // It fails only for a message that has no bytes yet.
	return len(text) >= taskBytes && len(text) <= maxReadAheadBytes
}

// ReadAhead starts the reading of a batch that CanReadAhead, for a later Each of it. Call forget after that.
func (x *Extractor) ReadAhead(batch service.MessageBatch) (forget func()) {
	r := x.newParallelReader(splitter{batch: batch, lines: true})
	r.fillQueue(maxTasksAhead)
	for len(r.unread) > 0 {
		(<-r.unread).readAndSignal()
	}
	x.started.Store(batch[0], r)
	return func() { x.started.Delete(batch[0]) }
}

// takeStarted returns nil unless ReadAhead was called for the batch.
func (x *Extractor) takeStarted(batch service.MessageBatch) *parallelReader {
	if !x.CanReadAhead(batch) {
		return nil
	}
	found, _ := x.started.LoadAndDelete(batch[0])
	r, _ := found.(*parallelReader)
	return r
}
