package status

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	op "example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/window"
	"example.com/tidemark/windowing"
)

// quota lets two events of each key through, and rejects the rest. Nothing outside this file knows it.
type quota struct {
	op.Stateless
	context op.Context
	used    map[string]byte
	changed []string
}

func (q *quota) Process(_ int, row *op.Row) (windowing.Outcome, error) {
	key := string(row.Event.Key)
	if q.used[key] == 2 {
		return windowing.Refused, errors.New("over its quota")
	}
	q.used[key]++
	q.changed = append(q.changed, key)
	q.context.Emit(row)
	return windowing.Counted, nil
}

func (q *quota) Changes(visit func(key, value []byte)) {
	for _, key := range q.changed {
		visit([]byte(key), []byte{q.used[key]})
	}
	q.changed = nil
}

func (q *quota) Restore(key, value []byte) error {
	q.used[string(key)] = value[0]
	return nil
}

func (q *quota) Status() op.Status { return op.Status{Held: len(q.used)} }

func withQuota(config engine.Config) engine.Config {
	config.Operators = func() (op.Plan, error) {
		windows, err := window.NewNode(config.Windows, config.Names, op.Input{Index: 0})
		return op.Plan{{
			Name: "quota", Inputs: []op.Input{{IsTable: true}}, StateKey: "q", PassesThrough: true,
			New: func(context op.Context) op.Operator { return &quota{context: context, used: map[string]byte{}} },
		}, windows}, err
	}
	return config
}

func TestANewOperatorGetsStateTheLedgerAndThePage(t *testing.T) {
	p, stored := &pipeline{config: withQuota(fiveMinutes())}, map[string][]byte{}
	var counts []string
	restart := func() {
		e, err := engine.New(p.config, true, func(r *engine.Result) { counts = append(counts, r.Key+"="+string(r.AppendValue(nil, 0))) })
		require.NoError(t, err)
		for _, before := range p.engines {
			before.Changes(func(key, value []byte) { stored[string(key)] = slices.Clone(value) })
		}
		for _, key := range slices.Sorted(maps.Keys(stored)) {
			require.NoError(t, e.Restore([]byte(key), stored[key]))
		}
		p.engines = []*engine.Engine{e}
	}
	restart()
	p.send("shop", 1, 0)
	p.send("shop", 1, time.Minute)
	restart()
	p.send("shop", 1, 2*time.Minute)  // Over its quota, which the restart has kept.
	p.send("shop", 2, 10*time.Minute) // Closes the first window.
	p.send("shop", 3, 0)              // Passes the quota, and is late at the window.
	require.Equal(t, []string{"1=2"}, counts)

	var got struct {
		Ledger    ledger
		Operators []struct {
			Name, Watermark string
			Held            int
		}
	}
	require.NoError(t, json.Unmarshal(request(p.handler(), http.MethodGet, "/status.json").Body.Bytes(), &got))
	require.Equal(t, ledger{Received: 3, Counted: 1, Late: 1, Rejected: 1, Results: 1}, got.Ledger)
	require.Len(t, got.Operators, 2)
	require.Equal(t, "quota", got.Operators[0].Name)
	require.Equal(t, "2025-06-27T10:08:00Z", got.Operators[0].Watermark)
	require.Equal(t, 3, got.Operators[0].Held)
	require.Equal(t, 1, got.Operators[1].Held)
	require.Contains(t, request(p.handler(), http.MethodGet, "/").Body.String(), "<th>quota</th><td>2025-06-27 10:08:00 UTC</td><td>3</td>")
}
