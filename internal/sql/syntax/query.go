package syntax

// Query is one or more SELECTs under UNION ALL.
type Query struct {
	Pos     Position
	With    []*CommonTable `parser:"('WITH' @@ (',' @@)*)?"`
	First   *QueryTerm     `parser:"@@"`
	Unions  []*Union       `parser:"@@*"`
	OrderBy []*SortKey     `parser:"('ORDER' 'BY' @@ (',' @@)*)?"`
}

// CommonTable is one entry of WITH.
type CommonTable struct {
	Name    *Name   `parser:"@@"`
	Columns []*Name `parser:"('(' @@ (',' @@)* ')')?"`
	Query   *Query  `parser:"'AS' '(' @@ ')'"`
}

// QueryTerm has exactly one field set.
type QueryTerm struct {
	Pos    Position
	Select *Select `parser:"  @@"`
	Nested *Query  `parser:"| '(' @@ ')'"`
}

// Union adds a term's rows.
type Union struct {
	Pos  Position
	All  bool       `parser:"'UNION' (@'ALL' | 'DISTINCT')?"`
	Term *QueryTerm `parser:"@@"`
}

// SortKey is one entry of ORDER BY.
type SortKey struct {
	Value      *Expression `parser:"@@"`
	Descending bool        `parser:"('ASC' | @'DESC')?"`
	Nulls      Keyword     `parser:"('NULLS' @('FIRST' | 'LAST'))?"`
}

// Select is one SELECT and its clauses.
type Select struct {
	Pos      Position
	Distinct bool           `parser:"'SELECT' (@'DISTINCT' | 'ALL')?"`
	Items    []*SelectItem  `parser:"@@ (',' @@)*"`
	From     *From          `parser:"'FROM' @@"`
	Where    *Expression    `parser:"('WHERE' @@)?"`
	GroupBy  []*Expression  `parser:"('GROUP' 'BY' @@ (',' @@)*)?"`
	Having   *Expression    `parser:"('HAVING' @@)?"`
	Windows  []*NamedWindow `parser:"('WINDOW' @@ (',' @@)*)?"`
	Qualify  *Expression    `parser:"('QUALIFY' @@)?"`
}

// SelectItem is a value, or a star for all the columns of FROM, of one of its tables or of a ROW.
type SelectItem struct {
	Pos   Position
	Star  bool        `parser:"  @'*'"`
	Of    []*Name     `parser:"| (?= ((Word | Quoted) '.')+ '*') (@@ '.')+ '*'"`
	Value *Expression `parser:"| @@"`
	Alias *Name       `parser:"  ('AS' @@ | @@)?"`
}

// NamedWindow is one entry of WINDOW.
type NamedWindow struct {
	Name *Name `parser:"@@ 'AS'"`
	Over *Over `parser:"@@"`
}

// Over says which rows an OVER function sees.
type Over struct {
	Pos Position
	// Base names an entry of WINDOW.
	Base        *Name         `parser:"  @@ | '(' ((?! 'PARTITION' | 'ROWS' | 'RANGE') @@)?"`
	PartitionBy []*Expression `parser:"  ('PARTITION' 'BY' @@ (',' @@)*)?"`
	OrderBy     []*SortKey    `parser:"  ('ORDER' 'BY' @@ (',' @@)*)?"`
	Unit        Keyword       `parser:"  ( @('ROWS' | 'RANGE')"`
	Bounds      []*FrameBound `parser:"    ('BETWEEN' @@ 'AND' @@ | @@) )? ')'"`
}

// FrameBound is one end of an OVER's frame. With no Distance, it is unbounded or the current row.
type FrameBound struct {
	Pos       Position
	Current   bool        `parser:"  @'CURRENT' 'ROW'"`
	Distance  *Expression `parser:"| ('UNBOUNDED' | @@)"`
	Following bool        `parser:"  ('PRECEDING' | @'FOLLOWING')"`
}

// From is a table and what is joined to it, from left to right.
type From struct {
	First *TableReference `parser:"@@"`
	Joins []*Join         `parser:"@@*"`
}

// Join adds a table to a FROM. A comma is an inner join whose condition is in WHERE.
type Join struct {
	Pos Position
	// Outer is LEFT, RIGHT, FULL or empty.
	Outer Keyword         `parser:"(',' | 'JOIN' | ('INNER' | 'CROSS' | @('LEFT' | 'RIGHT' | 'FULL') 'OUTER'?) 'JOIN')"`
	Table *TableReference `parser:"@@"`
	On    *Expression     `parser:"( 'ON' @@"`
	Using []*Name         `parser:"| 'USING' '(' @@ (',' @@)* ')' )?"`
}

// TableReference has exactly one of Function, Query, Joined and Name set.
type TableReference struct {
	Pos      Position
	Function *TableFunction `parser:"( 'TABLE' '(' @@ ')' | (?= Word '(') @@"`
	Query    *Query         `parser:"| (?= '('+ ('SELECT' | 'WITH')) '(' @@ ')'"`
	Joined   *From          `parser:"| '(' @@ ')'"`
	Name     *TableName     `parser:"| @@ )"`
	AsOf     *Expression    `parser:"('FOR' 'SYSTEM_TIME' 'AS' 'OF' @@)?"`
	Alias    *Name          `parser:"( ('AS' @@ | @@)"`
	Columns  []*Name        `parser:"  ('(' @@ (',' @@)* ')')? )?"`
}

// TableFunction is a call such as TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR).
type TableFunction struct {
	Pos       Position
	Name      Keyword          `parser:"@Word"`
	Arguments []*TableArgument `parser:"'(' @@ (',' @@)* ')'"`
}

// TableArgument has exactly one of Table, Query, Descriptor and Value set.
type TableArgument struct {
	Pos         Position
	Name        *Name       `parser:"((?= (Word | Quoted) '=>') @@ '=>')?"`
	Table       *TableName  `parser:"( ( (?= 'TABLE' '('? (Word | Quoted)) 'TABLE' (@@ | '(' @@ ')')"`
	Query       *Query      `parser:"  | (?= 'TABLE'? '(' ('SELECT' | 'WITH')) 'TABLE'? '(' @@ ')' )"`
	PartitionBy []*Name     `parser:"  ('PARTITION' 'BY' ('(' @@ (',' @@)* ')' | @@ ((?= ',' (Word | Quoted) ',') ',' @@)*))?"`
	Descriptor  *Name       `parser:"| 'DESCRIPTOR' '(' @@ ')'"`
	Value       *Expression `parser:"| @@ )"`
}
