package join

import (
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
)

var _ operator.Expecter = (*interval)(nil)

func (s *sides) Expect(side int, columns []expr.Value) {
	if s.readKey(side, columns) {
		s.expected[side].Add(s.key)
	}
}

func (s *sides) PrefetchExpected() {
	for side := range s.expected {
		s.stores[side].PrefetchKeys(&s.expected[side], false)
		s.stores[1-side].PrefetchKeys(&s.expected[side], true)
		s.expected[side].Reset()
	}
}
