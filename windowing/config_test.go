package windowing

import (
	"math"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"
)

func TestValidate(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	hours := func(n int) Period { return Period{Duration: time.Duration(n) * time.Hour} }
	month := Period{Months: 1}
	aggregate := func(a Aggregate) Config {
		return Config{Kind: Session, Gap: 1, Aggregates: []Aggregate{{Type: "count"}, a}}
	}

	for want, config := range map[string]Config{
		`window.type "hopping" is unknown`:                  {Kind: "hopping"},
		"a tumbling window needs window.size":               {Kind: Tumbling},
		"a sliding window needs window.slide":               {Kind: Sliding, Size: hours(1)},
		"a cumulative window needs window.step":             {Kind: Cumulative, Size: hours(1)},
		"a session window needs window.gap":                 {Kind: Session},
		"window.gap means nothing for a tumbling":           {Kind: Tumbling, Gap: 1},
		"window.slide means nothing for a tumbling":         {Kind: Tumbling, Size: hours(1), Slide: hours(1)},
		"window.step means nothing for a sliding":           {Kind: Sliding, Size: hours(1), Step: hours(1)},
		"window.split_every means nothing":                  {Kind: Tumbling, Size: hours(1), SplitEvery: hours(1)},
		"window.size means nothing for a session":           {Kind: Session, Gap: 1, Size: hours(1)},
		"emit.empty_for means nothing for a session":        {Kind: Session, Gap: 1, EmptyFor: 1},
		"window.offset means nothing for a session":         {Kind: Session, Gap: 1, Offset: 1},
		"window.size is negative":                           {Kind: Tumbling, Size: hours(-1)},
		"late.allowed_lateness is negative":                 {Kind: Session, Gap: 1, AllowedLateness: -1},
		"window.size is over the limit of 50 years":         {Kind: Tumbling, Size: Period{Weeks: math.MaxInt}},
		"window.offset is over the limit of 50 years":       {Kind: Tumbling, Size: hours(1), Offset: math.MinInt64},
		"window.size mixes months, weeks and a duration":    {Kind: Tumbling, Size: Period{Months: 1, Weeks: 1}},
		"window.slide (2d) is over window.size (1d)":        {Kind: Sliding, Size: hours(24), Slide: hours(48)},
		"window.size (1mo) and window.slide (1w) mix":       {Kind: Sliding, Size: month, Slide: Period{Weeks: 1}},
		"window.size (9w) and window.step (1mo) mix":        {Kind: Cumulative, Size: Period{Weeks: 9}, Step: month},
		"in over 100000 windows":                            {Kind: Sliding, Size: Period{Duration: MaxWindowsPerEvent + 1}, Slide: Period{Duration: 1}},
		"must be a multiple of window.slide":                {Kind: Sliding, Size: hours(3), Slide: hours(2), Zone: berlin},
		"window.step (2h0m0s) does not divide":              {Kind: Cumulative, Size: hours(3), Step: hours(2)},
		"window.step (2d) does not divide":                  {Kind: Cumulative, Size: month, Step: hours(48)},
		"window.step (2mo) does not divide":                 {Kind: Cumulative, Size: Period{Months: 3}, Step: Period{Months: 2}},
		"must divide a day or be whole days":                {Kind: Cumulative, Size: hours(48), Step: hours(16), Zone: berlin},
		"emit.empty_for (1m0s) is too short":                {Kind: Tumbling, Size: hours(1), EmptyFor: time.Minute},
		`aggregates.1: type "median" is unknown`:            aggregate(Aggregate{Type: "median"}),
		"aggregates.1: quantile means nothing for a sum":    aggregate(Aggregate{Type: "sum", Quantile: 0.5}),
		"aggregates.1: quantile 99 is not from 0 to 1":      aggregate(Aggregate{Type: "quantile", Quantile: 99}),
		"aggregates.1: quantile NaN is not from 0 to 1":     aggregate(Aggregate{Type: "quantile", Quantile: math.NaN()}),
		"aggregates.1: k means nothing for a collect":       aggregate(Aggregate{Type: "collect", K: 3}),
		"aggregates.1: a top needs k, the number of values": aggregate(Aggregate{Type: "top"}),
	} {
		require.ErrorContains(t, config.Validate(), want)
	}

	for _, config := range []Config{
		{Kind: Tumbling, Size: month, Offset: -time.Hour, EmptyFor: 31 * day},
		{Kind: Sliding, Size: hours(1), Slide: hours(1)},
		{Kind: Sliding, Size: hours(3), Slide: hours(2), Zone: time.UTC},
		{Kind: Sliding, Size: Period{Weeks: 1}, Slide: hours(48), Zone: berlin},
		{Kind: Sliding, Size: Period{Duration: MaxWindowsPerEvent}, Slide: Period{Duration: 1}},
		{Kind: Cumulative, Size: month, Step: hours(6), Zone: berlin},
		{Kind: Session, Gap: 1, SplitEvery: month, Offset: time.Hour, Zone: berlin},
	} {
		require.NoError(t, config.Validate())
	}
}
