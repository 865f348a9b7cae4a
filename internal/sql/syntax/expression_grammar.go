package syntax

// Expression is an expression as parsed, one type for each level of precedence. Tree gives its meaning.
type Expression struct {
	Pos   Position
	Terms []*conjunction `parser:"@@ ('OR' @@)*"`
}

type conjunction struct {
	Terms []*predicate `parser:"@@ ('AND' @@)*"`
}

type predicate struct {
	Pos   Position
	Nots  []string    `parser:"@'NOT'*"`
	Value *arithmetic `parser:"@@"`
	Tests []*test     `parser:"@@*"`
}

type test struct {
	Pos       Position
	Compare   string        `parser:"  @('=' | '<>' | '!=' | '<=' | '>=' | '<' | '>')"`
	With      *arithmetic   `parser:"  @@"`
	Is        Keyword       `parser:"| 'IS' @'NOT'? ( @('NULL' | 'TRUE' | 'FALSE' | 'UNKNOWN' | 'JSON')"`
	Distinct  *arithmetic   `parser:"                | 'DISTINCT' 'FROM' @@ )"`
	Not       bool          `parser:"| (?= 'NOT' | 'BETWEEN' | 'IN' | 'LIKE' | 'SIMILAR' 'TO') @'NOT'?"`
	Symmetric bool          `parser:"  ( 'BETWEEN' (@'SYMMETRIC' | 'ASYMMETRIC')?"`
	Between   []*arithmetic `parser:"    @@ 'AND' @@"`
	In        []*Expression `parser:"  | 'IN' '(' @@ (',' @@)* ')'"`
	Matcher   Keyword       `parser:"  | @('LIKE' | 'SIMILAR' 'TO')"`
	Pattern   []*arithmetic `parser:"    @@ ('ESCAPE' @@)? )"`
}

type arithmetic struct {
	First *operand     `parser:"@@"`
	Rest  []*operation `parser:"@@*"`
}

type operation struct {
	Pos      Position
	Operator string   `parser:"@('+' | '-' | '*' | '/' | '%' | '||')"`
	Operand  *operand `parser:"@@"`
}

type operand struct {
	Pos       Position
	Signs     []string    `parser:"@('+' | '-')*"`
	Value     *primary    `parser:"@@"`
	Selectors []*selector `parser:"@@*"`
}

type selector struct {
	Pos   Position
	Field *Name       `parser:"  '.' @@"`
	Index *Expression `parser:"| '[' @@ ']'"`
}

type primary struct {
	Pos      Position
	Number   string        `parser:"  @Number"`
	String   *Text         `parser:"| @String"`
	Constant Keyword       `parser:"| @('NULL' | 'TRUE' | 'FALSE')"`
	Interval *Interval     `parser:"| 'INTERVAL' @@"`
	Case     *caseForm     `parser:"| 'CASE' @@"`
	Nested   []*Expression `parser:"| '(' @@ (',' @@)* ')'"`
	Typed    *typedText    `parser:"| (?= ('TIMESTAMP' | 'DATE' | 'TIME') String) @@"`
	Special  *special      `parser:"| (?= ('CAST' | 'TRY_CAST' | 'EXTRACT' | 'POSITION' | 'TRIM' | 'JSON_OBJECT') '(' | ('ARRAY' | 'MAP') '[') @@"`
	Call     *call         `parser:"| (?= (Word | Quoted | 'LEFT' | 'RIGHT') '(') @@"`
	Name     *Name         `parser:"| @@"`
}

// Interval is what follows INTERVAL, as in '1 12:30' DAY TO MINUTE.
type Interval struct {
	Negative bool    `parser:"(@'-' | '+')?"`
	Text     Text    `parser:"@(String | Number)"`
	Unit     Keyword `parser:"@Word ('(' Number (',' Number)? ')')?"`
	To       Keyword `parser:"((?= 'TO' Word) 'TO' @Word ('(' Number ')')?)?"`
}

type typedText struct {
	Type Keyword `parser:"@Word"`
	Text Text    `parser:"@String"`
}

type caseForm struct {
	Subject  *Expression   `parser:"@@?"`
	Branches []*caseBranch `parser:"@@+"`
	Else     *Expression   `parser:"('ELSE' @@)? 'END'"`
}

type caseBranch struct {
	When []*Expression `parser:"'WHEN' @@ (',' @@)*"`
	Then *Expression   `parser:"'THEN' @@"`
}

// special is the calls whose arguments are not a list of expressions.
type special struct {
	Cast      Keyword       `parser:"  @('CAST' | 'TRY_CAST') '('"`
	CastValue *Expression   `parser:"  @@"`
	CastType  *Type         `parser:"  'AS' @@ ')'"`
	Unit      Keyword       `parser:"| 'EXTRACT' '(' @Word"`
	Extracted *Expression   `parser:"  'FROM' @@ ')'"`
	Position  []*arithmetic `parser:"| 'POSITION' '(' @@ 'IN' @@ ('FROM' @@)? ')'"`
	TrimSide  Keyword       `parser:"| 'TRIM' '(' @('BOTH' | 'LEADING' | 'TRAILING')?"`
	Trim      []*Expression `parser:"  ('FROM' @@ | @@ ('FROM' @@)?) ')'"`
	Members   []*member     `parser:"| 'JSON_OBJECT' '(' (@@ (',' @@)*)? ('NULL' 'ON' 'NULL')? ')'"`
	Container Keyword       `parser:"| @('ARRAY' | 'MAP')"`
	Elements  []*Expression `parser:"  '[' @@ (',' @@)* ']'"`
}

type member struct {
	Key   *Expression `parser:"((?= 'KEY' String) 'KEY')? @@"`
	Value *Expression `parser:"'VALUE' @@"`
}

type call struct {
	Name      Identifier    `parser:"@(Word | Quoted | 'LEFT' | 'RIGHT') '('"`
	Distinct  bool          `parser:"(@'DISTINCT' | 'ALL')?"`
	Star      bool          `parser:"( @'*'"`
	Arguments []*Expression `parser:"| @@ ((',' | 'FROM' | 'FOR' | 'PLACING') @@)* )?"`
	To        Keyword       `parser:"('TO' @Word)?"`
	Returning *Type         `parser:"('RETURNING' @@)?"`
	Fallbacks []*fallback   `parser:"@@*"`
	Nulls     Keyword       `parser:"(@('IGNORE' | 'RESPECT') 'NULLS')? ')' ((?= Word 'NULLS') @('IGNORE' | 'RESPECT') 'NULLS')?"`
	Filter    *Expression   `parser:"((?= 'FILTER' '(') 'FILTER' '(' 'WHERE' @@ ')')?"`
	Over      *Over         `parser:"('OVER' @@)?"`
}

type fallback struct {
	Error   bool        `parser:"('NULL' | @'ERROR'"`
	Default *Expression `parser:"| 'DEFAULT' @@)"`
	On      Keyword     `parser:"'ON' @('EMPTY' | 'ERROR')"`
}
