package emit_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
)

var errRefused = errors.New("refused")

// results makes a message of each body, whose first byte is its key.
func results(bodies ...string) (messages []emit.Message) {
	for _, body := range bodies {
		messages = append(messages, emit.Message{Payload: service.NewMessage([]byte(body)), Key: body[:1], Size: len(body), Count: 1})
	}
	return messages
}

func numbered(keys string, each int) (bodies []string) {
	for i := range each {
		for _, key := range keys {
			bodies = append(bodies, fmt.Sprintf("%c%04d", key, i))
		}
	}
	return bodies
}

func ofKey(key byte, bodies []string) []string {
	return slices.DeleteFunc(slices.Clone(bodies), func(body string) bool { return body[0] != key })
}

func bodyOf(message *service.Message) string {
	body, _ := message.AsBytes()
	return string(body)
}

// sink goes on with a batch after a message has failed, as http_client does.
type sink struct {
	delay   time.Duration
	refuses func(body string) bool

	mu     sync.Mutex
	taken  []string
	writes int
}

func (s *sink) write(ctx context.Context, batch service.MessageBatch) error {
	select {
	case <-time.After(s.delay):
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes++
	failures := service.NewBatchError(batch, errRefused)
	for i, message := range batch {
		if s.refuses != nil && s.refuses(bodyOf(message)) {
			failures = failures.Failed(i, errRefused)
		} else {
			s.taken = append(s.taken, bodyOf(message))
		}
		message.SetBytes([]byte("changed by the output's processors"))
	}
	if failures.IndexedErrors() == 0 {
		return nil
	}
	return failures
}

func open(t *testing.T, s *sink) *emit.Outbox {
	output := &emit.Output{Name: "output", Write: s.write}
	o := emit.New(emit.Routes{output, output, output}, nil)
	t.Cleanup(o.Close)
	return o
}

func TestOneKeysResultsArriveInOrderThroughFailures(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := &sink{delay: time.Millisecond, refuses: func(string) bool { return random.IntN(5) == 0 }}
			o, bodies := open(t, s), numbered("abcde", 40)
			o.Post(emit.Batch{Messages: results(bodies...)})
			o.Drain(t.Context(), time.Minute, time.Minute)
			assert.Positive(t, o.Status().Failures)
			for _, key := range []byte("abcde") {
				require.Equal(t, ofKey(key, bodies), slices.Compact(ofKey(key, s.taken)), "seed %d", seed)
			}
		})
	}
}

func TestSlowOutputGetsAllThatWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &sink{delay: time.Second}
		o, bodies := open(t, s), numbered("a", 500)
		o.Post(emit.Batch{Messages: results(bodies...)})
		o.Drain(t.Context(), time.Minute, time.Minute)
		assert.Equal(t, bodies, s.taken)
		assert.Equal(t, 2, s.writes)
	})
}

func TestSlowOutputThatFailsInPartStillEndsOnTheLatest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusals := map[string]int{"a2": 1, "a3": 0}
		s := &sink{delay: time.Second, refuses: func(body string) bool {
			refusals[body]--
			return refusals[body] >= 0
		}}
		o := open(t, s)
		o.Post(emit.Batch{Messages: results("a0", "a1", "a2", "a3")})
		o.Drain(t.Context(), time.Minute, time.Minute)
		assert.Equal(t, []string{"a2", "a3"}, s.taken[len(s.taken)-2:])

		// Having failed in part, it is never again given two results of one key.
		before := s.writes
		o.Post(emit.Batch{Messages: results("a4", "a5", "a6", "a7")})
		o.Drain(t.Context(), time.Minute, time.Minute)
		assert.Equal(t, before+4, s.writes)
	})
}

func TestOutputThatRefusesLargeBatchesGetsSmallerOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &sink{}
		o := emit.New(emit.Routes{{Write: func(ctx context.Context, batch service.MessageBatch) error {
			if len(batch) > 2 {
				return errRefused
			}
			return s.write(ctx, batch)
		}}}, nil)
		defer o.Close()
		bodies := numbered("abcdefghij", 3)
		o.Post(emit.Batch{Messages: results(bodies...)})
		o.Drain(t.Context(), time.Minute, time.Minute)
		assert.Equal(t, bodies, s.taken)
	})
}

func TestKindsThatShareAnOutputStayInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, messages := &sink{}, results("a0", "late", "a1", "rejected")
		messages[1].Kind, messages[3].Kind = emit.Late, emit.Rejected
		o := open(t, s)
		o.Post(emit.Batch{Messages: messages})
		o.Drain(t.Context(), time.Minute, time.Minute)
		assert.Equal(t, []string{"a0", "late", "a1", "rejected"}, s.taken)
	})
}

func TestStoredBatchIsDeliveredWithItsLastMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, &sink{delay: 100 * time.Millisecond})
		o.Post(emit.Batch{ID: 7, Messages: results("a0", "a1")})
		time.Sleep(150 * time.Millisecond)
		assert.Equal(t, emit.Counts{emit.Result: 1}, o.Status().Undelivered)
		assert.Empty(t, o.TakeChanges())
		time.Sleep(100 * time.Millisecond)
		assert.True(t, o.Status().HasChanges)
		assert.Equal(t, []emit.Batch{{ID: 7}}, o.TakeChanges())
		assert.Empty(t, o.TakeChanges())
	})
}

func TestFullOutboxWaitsForTheOutput(t *testing.T) {
	heavy := results("a0")
	heavy[0].Size = 5 << 20
	for _, messages := range [][]emit.Message{heavy, results(numbered("ab", 5001)...)} {
		synctest.Test(t, func(t *testing.T) {
			o, began := open(t, &sink{delay: time.Hour}), time.Now()
			waited, err := o.WaitForRoom(t.Context())
			require.NoError(t, err)
			assert.False(t, waited)

			o.Post(emit.Batch{Messages: messages})
			impatient, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err = o.WaitForRoom(impatient)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.True(t, o.Status().Full)
			assert.Equal(t, time.Minute, o.Status().ResultsStuck)

			waited, err = o.WaitForRoom(t.Context())
			require.NoError(t, err)
			assert.True(t, waited)
			assert.Equal(t, time.Hour, time.Since(began))
		})
	}
}

func TestDrainIsPatientWhileAnythingIsConfirmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, began := open(t, &sink{delay: 50 * time.Second, refuses: func(body string) bool { return body == "a3" }}), time.Now()
		o.Post(emit.Batch{Messages: results("a0", "a1", "a2")})
		o.Drain(t.Context(), time.Minute, time.Minute)
		assert.Equal(t, 100*time.Second, time.Since(began), "two writes")
		assert.Zero(t, o.Status().Undelivered)

		o.Post(emit.Batch{Messages: results("a3")})
		o.Drain(t.Context(), time.Minute, time.Minute)
		assert.Equal(t, 160*time.Second, time.Since(began))
		o.Close()
		assert.Equal(t, emit.Counts{emit.Result: 1}, o.Status().Undelivered)
	})
}
