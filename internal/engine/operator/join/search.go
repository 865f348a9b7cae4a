package join

import (
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/store/wire"
)

// search is a row's walk through its partners. One row can have a million, so
// the walk can stop for a commit, and go on after it or after a restart.
type search struct {
	side int
	key  []byte
	time int64
	row  half
	// The partners up to this time and order have been seen.
	afterTime  int64
	afterOrder string
	isMatched  bool
}

// A search that has begun goes on before any other. If not, another could store a
// partner among those that it has already passed, and that pair would be lost.
const (
	searchBegun int64 = iota
	searchWaiting
)

const (
	searchPrefix = 's'
	// progressColumns is how many values follow a queued row's own, to say how far it has come.
	progressColumns = 3
)

// searchQueue stores searches under their side and key. Their timers give their order.
type searchQueue struct{ *rowstore.Store }

func newSearchQueue(durable bool) searchQueue {
	return searchQueue{rowstore.New(searchPrefix, durable)}
}

func (q searchQueue) push(s *search, place int64) {
	columns := append([]expr.Value(nil), s.row.columns...)
	columns = append(columns, expr.IntValue(s.afterTime), expr.TextValue(s.afterOrder), expr.BoolValue(s.isMatched))
	q.Insert(append([]byte{byte(s.side)}, s.key...), s.time, []byte(s.row.order), columns, place)
}

func (q searchQueue) pop() search {
	e := q.Next()
	q.Delete(e)
	values := e.Columns(nil)
	columns, progress := values[:len(values)-progressColumns], values[len(values)-progressColumns:]
	return search{
		side: int(e.Key()[0]), key: []byte(e.Key()[1:]), time: e.Time, row: half{columns, e.Order()},
		afterTime: progress[0].Int(), afterOrder: progress[1].Text(), isMatched: progress[2].Bool(),
	}
}

// Restore refuses an entry that pop could not read.
func (q searchQueue) Restore(key, value []byte) error {
	e, err := q.RestoreEntry(key, value)
	if err == nil && (e.Key() == "" || e.Key()[0] > right || e.Due() > searchWaiting || len(e.Columns(nil)) < progressColumns) {
		return wire.ErrDamaged
	}
	return err
}
