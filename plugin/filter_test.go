package plugin_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestAFilteredEventMovesTheWatermarkAndJoinsNothing(t *testing.T) {
	inEach(t, everywhere, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime+`, filter: this.paid, dedupe: {id_mapping: this.id}, key_mapping: this.k.uppercase()`))
		p.send(
			at(1, `"paid":false`, `"id":1`), at(2, `"paid":true`, `"id":1`, `"k":"a"`), at(3, `"paid":"yes"`),
			at(25, `"paid":false`), at(4, `"paid":false`),
		)
		synctest.Wait()
		assert.Equal(t, []string{"A[0,10)=1 on_time"}, p.results())
		p.end()
		assert.Len(t, p.results(), 1)
		assert.Len(t, p.log.with("Ledger: received=5 counted=1 late=0 rejected=1 duplicate=0 partly_late=0 results=1 filtered=3"), 1)
	})
}
