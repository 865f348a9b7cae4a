package syntax

// Script is the statements of one text, in order.
type Script struct {
	Statements []*Statement `parser:"';'* (@@ (';'+ @@?)*)?"`
	EndPos     Position
}

// Statement has at most one field set. Those that only prepare Flink's session, such as
// USE, CREATE CATALOG and the ends of a STATEMENT SET, have no effect here.
type Statement struct {
	Pos     Position
	Set     *Option    `parser:"  'USE' (Word | Quoted | '.')+ | 'ADD' 'JAR' String | 'BEGIN' 'STATEMENT' 'SET' | 'END' | 'SET' @@"`
	Table   *Table     `parser:"| 'CREATE' ('OR' 'REPLACE')? 'TEMPORARY'? ( 'TABLE' ('IF' 'NOT' 'EXISTS')? @@"`
	View    *View      `parser:"  | 'VIEW' ('IF' 'NOT' 'EXISTS')? @@"`
	Catalog *catalog   `parser:"  | ('CATALOG' | 'DATABASE') ('IF' 'NOT' 'EXISTS')? @@ )"`
	Drop    *TableName `parser:"| 'DROP' 'TEMPORARY'? ('TABLE' | 'VIEW') ('IF' 'EXISTS')? @@"`
	Insert  *Insert    `parser:"| (?= 'EXECUTE' | 'INSERT') ('EXECUTE' ('STATEMENT' 'SET' 'BEGIN')?)? 'INSERT' ('INTO' | 'OVERWRITE') @@"`
	Query   *Query     `parser:"| @@"`
}

type catalog struct {
	Name    *TableName `parser:"@@ ('COMMENT' String)?"`
	Options []*Option  `parser:"('WITH' '(' (@@ (',' @@)*)? ')')?"`
}

// Name is an identifier, and where it stands.
type Name struct {
	Pos  Position
	Text Identifier `parser:"@(Word | Quoted)"`
}

func (n *Name) String() string { return string(n.Text) }

// TableName may have a catalog and a database before it, which mean nothing here.
type TableName struct {
	Parts []*Name `parser:"@@ ('.' @@)*"`
}

// Last is the table's own name.
func (n *TableName) Last() *Name { return n.Parts[len(n.Parts)-1] }

// Option is a setting of SET or of WITH.
type Option struct {
	Pos   Position
	Key   Text `parser:"@String '='"`
	Value Text `parser:"@String"`
}

// Table is CREATE TABLE.
type Table struct {
	Name     *TableName      `parser:"@@"`
	Elements []*TableElement `parser:"('(' @@ (',' @@)* ')')? ('COMMENT' String)?"`
	// Layout is the columns that lay out a sink's files, so nothing reads it.
	Layout      []*Name       `parser:"(('PARTITIONED' | 'DISTRIBUTED') ('BY' Word? '(' @@ (',' @@)* ')')? ('INTO' Number 'BUCKETS')?)*"`
	Options     []*Option     `parser:"('WITH' '(' (@@ (',' @@)*)? ')')?"`
	Like        *TableName    `parser:"( 'LIKE' @@"`
	LikeOptions []*LikeOption `parser:"  ('(' @@+ ')')?"`
	Query       *Query        `parser:"| 'AS' @@ )?"`
}

// LikeOption says whether CREATE TABLE … LIKE copies a part of the other table.
type LikeOption struct {
	Excludes bool    `parser:"('INCLUDING' | 'OVERWRITING' | @'EXCLUDING')"`
	Part     Keyword `parser:"@('ALL' | 'CONSTRAINTS' | 'GENERATED' | 'METADATA' | 'OPTIONS' | 'WATERMARKS' | 'PARTITIONS' | 'DISTRIBUTION') ','?"`
}

// TableElement has exactly one field set.
type TableElement struct {
	Pos        Position
	Watermark  *Watermark `parser:"  (?= 'WATERMARK' 'FOR') @@"`
	PrimaryKey []*Name    `parser:"| (?= 'CONSTRAINT' | 'PRIMARY' 'KEY') ('CONSTRAINT' (Word | Quoted))? 'PRIMARY' 'KEY' '(' @@ (',' @@)* ')' ('NOT' 'ENFORCED')?"`
	Column     *Column    `parser:"| @@"`
}

// Watermark is WATERMARK FOR.
type Watermark struct {
	Column *Name       `parser:"'WATERMARK' 'FOR' @@"`
	Value  *Expression `parser:"'AS' @@"`
}

// Column is read from the message, read from its metadata, or computed.
type Column struct {
	Name        *Name       `parser:"@@"`
	Computed    *Expression `parser:"( 'AS' @@"`
	Type        *Type       `parser:"| @@"`
	Metadata    bool        `parser:"  ( @'METADATA'"`
	MetadataKey Text        `parser:"    ('FROM' @String)?"`
	Virtual     bool        `parser:"    @'VIRTUAL'? )?"`
	PrimaryKey  bool        `parser:"  (@'PRIMARY' 'KEY' ('NOT' 'ENFORCED')?)? ) ('COMMENT' String)?"`
}

// Type is a data type as written.
type Type struct {
	Pos Position
	// Fields are a ROW's.
	Fields []*Field `parser:"( 'ROW' ('<' @@ (',' @@)* '>' | '(' @@ (',' @@)* ')')"`
	// Element is an ARRAY's.
	Element   *Type    `parser:"| 'ARRAY' '<' @@ '>'"`
	KeyValue  []*Type  `parser:"| 'MAP' '<' @@ ',' @@ '>'"`
	Multiset  *Type    `parser:"| 'MULTISET' '<' @@ '>'"`
	Name      Keyword  `parser:"| @Word ('PRECISION' | @'VARYING')?"`
	Sizes     []string `parser:"  ('(' @Number (',' @Number)? ')')?"`
	LocalZone bool     `parser:"  ('WITH' @'LOCAL' 'TIME' 'ZONE' | 'WITHOUT' 'TIME' 'ZONE')? )"`
	NotNull   bool     `parser:"(@'NOT' 'NULL' | 'NULL')?"`
}

// Field is one field of a ROW type.
type Field struct {
	Name *Name `parser:"@@"`
	Type *Type `parser:"@@ String?"`
}

// View is CREATE VIEW.
type View struct {
	Name    *TableName `parser:"@@"`
	Columns []*Name    `parser:"('(' @@ (',' @@)* ')')? ('COMMENT' String)?"`
	Query   *Query     `parser:"'AS' @@"`
}

// Insert is INSERT INTO.
type Insert struct {
	Table   *TableName `parser:"@@"`
	Columns []*Name    `parser:"((?= '(' (Word | Quoted)) '(' @@ (',' @@)* ')')?"`
	Query   *Query     `parser:"@@"`
}
