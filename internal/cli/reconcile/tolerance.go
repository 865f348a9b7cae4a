package reconcile

import (
	"fmt"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// tolerance is how far two numbers may be apart and still be equal. The zero value is exact.
type tolerance struct {
	amount *apd.Decimal
	// isShare makes amount a share of our number.
	isShare bool
}

func parseTolerance(text string) (tolerance, error) {
	digits, isShare := strings.CutSuffix(strings.TrimSpace(text), "%")
	amount := number(digits)
	if amount == nil || amount.Negative {
		return tolerance{}, fmt.Errorf("--tolerance %.40q is neither an amount, such as 0.005, nor a share, such as 0.01%%", text)
	}
	if isShare {
		amount.Exponent -= 2
	}
	return tolerance{amount, isShare}, nil
}

// allows is false for anything but two numbers.
func (t tolerance) allows(ours, theirs string) bool {
	x, y := number(ours), number(theirs)
	if t.amount == nil || x == nil || y == nil {
		return false
	}
	// With no precision set and exponents bounded, these are exact and cannot fail.
	var distance, limit apd.Decimal
	_, _ = apd.BaseContext.Sub(&distance, x, y)
	limit.Set(t.amount)
	if t.isShare {
		_, _ = apd.BaseContext.Mul(&limit, t.amount, x)
	}
	return distance.Abs(&distance).Cmp(limit.Abs(&limit)) <= 0
}
