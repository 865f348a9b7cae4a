package windowing

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNumbersAgreeWithBigRationalsAndLeaveNothingBehind(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	table := newTable(newLayout([]Aggregate{{Type: "count"}, {Type: "sum"}, {Type: "min"}, {Type: "max"}}))
	for range 2000 {
		texts := []string{randomNumber(random), randomNumber(random), randomNumber(random)}
		if random.IntN(2) == 0 {
			texts[1], texts[2] = texts[0], texts[0]
		}
		rows := []row{table.take(), table.take(), table.take()}
		var exact []*big.Rat
		sum, scale := new(big.Rat), 0
		for _, text := range texts {
			number := Number(decimal(t, text))
			table.add(rows[random.IntN(len(rows))], addition{Event: &Event{Values: []Value{Present(), number, number, number}}}, moment{})
			exact = append(exact, exactly(t, text))
			sum, scale = sum.Add(sum, exactly(t, text)), max(scale, number.number.form.scale)
		}
		table.storages.merge(rows[0], rows[1:])
		table.release(rows[1])
		table.release(rows[2])
		total := rows[0]
		if random.IntN(2) == 0 {
			table.keep([]row{scratch, total})
			total = 1
		}

		rendered := func(column int) string { return string(table.columns[column].render(nil, total)) }
		require.Equal(t, "3", rendered(0))
		require.Equal(t, sum.FloatString(scale), rendered(1), texts)
		require.Zero(t, slices.MinFunc(exact, (*big.Rat).Cmp).Cmp(exactly(t, rendered(2))), texts)
		require.Zero(t, slices.MaxFunc(exact, (*big.Rat).Cmp).Cmp(exactly(t, rendered(3))), texts)
		table.release(total)
		require.Len(t, table.numbers.unused, len(table.numbers.wide))
	}
}
