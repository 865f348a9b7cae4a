package windowing

// Run is the earlier name of PackedEvents.
//
// Deprecated: Use [Windows.Add].
type Run = PackedEvents

// NewRun is the earlier name of NewPackedEvents.
//
// Deprecated: Use [Windows.Add].
func NewRun(reads []int) *Run { return NewPackedEvents(reads) }

// AddRun is the earlier name of AddPacked.
//
// Deprecated: Use [Windows.Add].
func (w *Windows) AddRun(run *Run, from int, latest int64) (next int) {
	return w.AddPacked(run, from, latest)
}
