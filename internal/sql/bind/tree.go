package bind

import (
	"time"

	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/engine/operator/over"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
	"example.com/tidemark/windowing"
)

// ColumnID numbers a column across a whole query, so no node renumbers its input's
// columns. The tree's expressions read columns by these numbers.
type ColumnID = int

// NoColumn stands for a column that is absent.
const NoColumn ColumnID = -1

// Node is one step of a query. It has all its inputs' columns and those that it
// adds, except that an Aggregate and a Union have only their own.
type Node interface{ isNode() }

type node struct{}

func (node) isNode() {}

// Scan reads a table. It has a column for each of the table's.
type Scan struct {
	node
	Table   *Table
	Columns []ColumnID
}

// Compute adds a column for each value.
type Compute struct {
	node
	Input   Node
	Columns []ColumnID
	Values  []*expr.Expr
}

// Filter keeps the rows for which a condition is true.
type Filter struct {
	node
	Input     Node
	Condition *expr.Expr
	// Clause is where the script has it, such as WHERE.
	Clause string
}

// Union is UNION ALL.
type Union struct {
	node
	Inputs  []Node
	Columns []ColumnID
	// Sources has, for each input, where each of Columns comes from.
	Sources [][]ColumnID
}

// Window is the columns that say which window a row is in.
type Window struct {
	Shape      windowing.Config
	Start, End ColumnID
	// Time is window_time. It is there even if the script does not select it.
	Time ColumnID
	// EventTime is the time that put the row in the window, or NoColumn. A joined row has its left parent's.
	EventTime ColumnID
	// sameTime lists the other columns that are equal to Time.
	sameTime []ColumnID
	// isMixed is set after a union of unlike windows. Shape is then only the first input's.
	isMixed bool
}

// Assign gives a row once for each window that it is in.
type Assign struct {
	node
	Input  Node
	Window *Window
	// Partition is a session's key.
	Partition []*expr.Expr
}

// Aggregate groups the rows of each window.
type Aggregate struct {
	node
	// Pos is the same for each use of one view.
	Pos   syntax.Position
	Input Node
	// Over is the input's window, and Window the result's.
	Over, Window *Window
	Keys         []*expr.Expr
	KeyColumns   []ColumnID
	Calls        []Call
}

// Call is an aggregate function, and the column that holds its value.
type Call struct {
	aggregate.Call
	Column ColumnID
}

// SortKey is one entry of ORDER BY.
type SortKey struct {
	Value                 *expr.Expr
	Descending, NullsLast bool
}

// Rank is ROW_NUMBER(). With no Window, OrderBy is one time attribute.
type Rank struct {
	node
	Pos       syntax.Position
	Input     Node
	Window    *Window
	Partition []*expr.Expr
	OrderBy   []SortKey
	// ByTime marks an order by the event time alone.
	ByTime bool
	Column ColumnID
	// Limit is the highest number that a later filter lets through, or zero.
	Limit int64
}

// Over adds aggregates of each row and the rows before it.
type Over struct {
	node
	Input     Node
	Partition []*expr.Expr
	Time      ColumnID
	Frame     over.Frame
	Calls     []Call
}

// Sort orders rows by time, and then by other keys.
type Sort struct {
	node
	Input Node
	Time  ColumnID
	Then  []SortKey
}

// JoinKind says how time bounds a join.
type JoinKind string

// The kinds of join.
const (
	IntervalJoin JoinKind = "interval"
	TemporalJoin JoinKind = "temporal"
	WindowJoin   JoinKind = "window"
)

// Join pairs the rows of its left side with those of its right.
type Join struct {
	node
	Kind  JoinKind
	Sides [2]JoinSide
	// MatchesNull has an entry for each key.
	MatchesNull []bool
	// Lower and Upper bound the right time less the left, in nanoseconds, inclusive.
	// A temporal join's Lower is math.MinInt64 if ON gives it none.
	Lower, Upper int64
	// Condition is the rest of ON, or nil.
	Condition *expr.Expr
	// Window is a window join's left window.
	Window *Window
}

// JoinSide is one input of a Join.
type JoinSide struct {
	Input Node
	Keys  []*expr.Expr
	Time  ColumnID
	// Outer keeps this side's rows that have no partner.
	Outer bool
}

// Table is what CREATE TABLE declares.
type Table struct {
	Name    string
	Options map[string]string
	Columns []TableColumn
	// Time is the index of the WATERMARK's column, or NoColumn.
	Time  int
	Delay time.Duration

	primaryKey []int
	declared   *syntax.Table
}

// TableColumn is read from a message or its metadata, or else computed.
type TableColumn struct {
	expr.Field
	// Metadata is the key that it is read from, if any.
	Metadata string
	// Value computes it from the table's other columns, by their indexes.
	Value *expr.Expr

	// isVirtual marks metadata that INSERT does not write.
	isVirtual bool
	// unusable is reported only if the query reads the column.
	unusable *syntax.Error
}
