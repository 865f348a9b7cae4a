package bind

import (
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
	"example.com/tidemark/windowing"
)

var windowColumnNames = []string{"window_start", "window_end", "window_time"}

// windowFunction is TUMBLE or one of its like.
type windowFunction struct {
	kind windowing.Kind
	// lengths names its intervals, in order, without the offset.
	lengths []string
	example string
}

var windowFunctions = map[string]windowFunction{
	"TUMBLE":   {windowing.Tumbling, []string{"SIZE"}, "INTERVAL '1' HOUR"},
	"HOP":      {windowing.Sliding, []string{"SLIDE", "SIZE"}, "INTERVAL '5' MINUTE, INTERVAL '1' HOUR"},
	"CUMULATE": {windowing.Cumulative, []string{"STEP", "SIZE"}, "INTERVAL '1' HOUR, INTERVAL '1' DAY"},
	"SESSION":  {windowing.Session, []string{"GAP"}, "INTERVAL '30' MINUTE"},
}

func (w *Window) isTime(column ColumnID) bool {
	return column == w.Time || slices.Contains(w.sameTime, column)
}

// tableFunction binds a window function in FROM.
func (b *binder) tableFunction(call *syntax.TableFunction) *relation {
	name := string(call.Name)
	function, isKnown := windowFunctions[name]
	if name == "UNNEST" {
		panic(syntax.Errorf(call.Pos, "UNNEST is not supported").WithFix(syntax.SplitBefore))
	}
	if !isKnown {
		panic(unknown(call.Pos, "table function", name, slices.Sorted(maps.Keys(windowFunctions)), "There are TUMBLE, HOP, CUMULATE and SESSION."))
	}
	misuse := func(at syntax.Position, problem string) *syntax.Error {
		return syntax.Errorf(at, "%s %s", name, problem).WithFix("Write %s(TABLE t, DESCRIPTOR(ts), %s).", name, function.example)
	}
	args := function.arguments(call, misuse)

	var r *relation
	switch data := args["DATA"]; {
	case data.Table != nil:
		r = b.named(data.Table)
	case data.Query != nil:
		r = b.query(data.Query, false)
	default:
		panic(misuse(data.Pos, "needs the word TABLE before its table"))
	}
	names := fieldNames(r.fields)
	column := func(name *syntax.Name) *expr.Expr { return r.fields[indexOfColumn(name, names)].read() }
	descriptor := args["TIMECOL"].Descriptor
	if descriptor == nil {
		panic(misuse(args["TIMECOL"].Pos, "needs DESCRIPTOR(…) around its time column"))
	}
	eventTime := r.requireTime(descriptor.Pos, column(descriptor), name)
	var partition []*expr.Expr
	for _, key := range args["DATA"].PartitionBy {
		if function.kind != windowing.Session {
			panic(syntax.Errorf(key.Pos, "only SESSION takes PARTITION BY").WithFix("Put %s in GROUP BY.", key))
		}
		partition = append(partition, column(key))
	}
	lengths := map[string]*syntax.Node{}
	for _, parameter := range append(slices.Clone(function.lengths), "OFFSET") {
		if arg := args[parameter]; arg != nil {
			lengths[parameter] = arg.Value.Tree()
			if arg.Value == nil {
				panic(misuse(arg.Pos, "needs an INTERVAL here"))
			}
		}
	}

	windowed, window := b.assign(r, b.shape(call.Pos, function, lengths, eventTime), eventTime, partition)
	for i, id := range []ColumnID{window.Start, window.End, window.Time} {
		if slices.Contains(names, windowColumnNames[i]) {
			panic(syntax.Errorf(args["DATA"].Pos, "%s adds a column %s, and its table already has one", name, windowColumnNames[i]).
				WithFix("Rename the table's with AS, as in window_time AS rowtime, or leave it out."))
		}
		windowed.fields = append(windowed.fields, field{name: windowColumnNames[i], value: b.Read(id)})
	}
	return windowed
}

// arguments gives each its name, whether or not the script does.
func (f windowFunction) arguments(call *syntax.TableFunction, misuse func(syntax.Position, string) *syntax.Error) map[string]*syntax.TableArgument {
	required := append([]string{"DATA", "TIMECOL"}, f.lengths...)
	parameters := required
	if f.kind != windowing.Session {
		parameters = append(slices.Clone(required), "OFFSET")
	}
	args := map[string]*syntax.TableArgument{}
	for i, arg := range call.Arguments {
		if i >= len(parameters) {
			panic(misuse(arg.Pos, "has too many arguments"))
		}
		parameter := parameters[i]
		if arg.Name != nil {
			parameter = strings.ToUpper(arg.Name.String())
		}
		if !slices.Contains(parameters, parameter) {
			panic(unknown(arg.Pos, "argument", parameter, parameters, "The arguments are "+list(parameters)+"."))
		}
		if args[parameter] != nil {
			panic(misuse(arg.Pos, "is given its "+parameter+" twice"))
		}
		args[parameter] = arg
	}
	for _, parameter := range required {
		if args[parameter] == nil {
			panic(misuse(call.Pos, "lacks its "+parameter))
		}
	}
	return args
}

// inSQLWords rewrites windowing's messages, which name the fields of a config.
var inSQLWords = strings.NewReplacer("with window.timezone", "in a time zone", "window.", "the ", "1d for 1mo", "a day for a month")

func (b *binder) shape(at syntax.Position, function windowFunction, lengths map[string]*syntax.Node, eventTime ColumnID) windowing.Config {
	shape := windowing.Config{
		Kind: function.kind,
		Size: b.period(lengths, "SIZE"), Slide: b.period(lengths, "SLIDE"), Step: b.period(lengths, "STEP"),
		Gap: b.period(lengths, "GAP").Duration, Offset: b.period(lengths, "OFFSET").Duration,
	}
	if b.Columns[eventTime].Type.Kind == expr.TimestampLTZ {
		shape.Zone = b.Zone
	}
	if err := shape.Validate(); err != nil {
		panic(syntax.Errorf(at, "%s", inSQLWords.Replace(err.Error())).
			WithFix("The intervals go in the order %s.", strings.ToLower(list(function.lengths))))
	}
	return shape
}

// period is zero for a length that is not given.
func (b *binder) period(lengths map[string]*syntax.Node, parameter string) windowing.Period {
	n := lengths[parameter]
	if n == nil {
		return windowing.Period{}
	}
	value := (&scope{binder: b, clause: "a window"}).bind(n)
	count, what := value.Value.Int(), strings.ToLower(parameter)
	switch kind := value.Type.Kind; {
	case !value.IsConstant() || kind != expr.Interval && kind != expr.Months:
		panic(syntax.Errorf(n.Pos, "a window's %s must be an interval", what).WithFix("Write one such as INTERVAL '5' MINUTE."))
	case count <= 0 && parameter != "OFFSET":
		panic(syntax.Errorf(n.Pos, "a window's %s must be above zero", what).WithFix("Write one such as INTERVAL '5' MINUTE."))
	case kind == expr.Months && (parameter == "GAP" || parameter == "OFFSET"):
		panic(syntax.Errorf(n.Pos, "a window's %s must have a fixed length", what).WithFix("Give it in days."))
	case kind == expr.Months:
		return windowing.Period{Months: int(count)}
	case count%int64(time.Millisecond) != 0:
		panic(syntax.Errorf(n.Pos, "a window's %s must be whole milliseconds", what).WithFix("Round it."))
	}
	return windowing.Period{Duration: time.Duration(count)}
}

func (b *binder) newWindow(shape windowing.Config, timeKind expr.Kind) *Window {
	return &Window{
		Shape:     shape,
		Start:     b.newColumn("window_start", expr.Of(expr.Timestamp)),
		End:       b.newColumn("window_end", expr.Of(expr.Timestamp)),
		Time:      b.newColumn("window_time", expr.Of(timeKind)),
		EventTime: NoColumn,
	}
}

func (b *binder) assign(r *relation, shape windowing.Config, eventTime ColumnID, partition []*expr.Expr) (*relation, *Window) {
	window := b.newWindow(shape, b.Columns[eventTime].Type.Kind)
	window.EventTime = eventTime
	windowed := &relation{
		node:   &Assign{Input: r.node, Window: window, Partition: partition},
		fields: slices.Clone(r.fields), times: []ColumnID{window.Time}, windows: []*Window{window},
	}
	// A session holds its rows for as long as it lasts, so nothing bounds their own time.
	if shape.Kind != windowing.Session {
		windowed.times = append(windowed.times, eventTime)
	}
	return windowed, window
}

// isGroupWindow matches the older form, GROUP BY TUMBLE(ts, …).
func isGroupWindow(n *syntax.Node) bool {
	return n.Kind == syntax.Call && windowFunctions[n.Text].kind != ""
}

// isGroupWindowBound matches TUMBLE_START(ts, …) and its like.
func isGroupWindowBound(n *syntax.Node) bool {
	name, bound, _ := strings.Cut(n.Text, "_")
	return n.Kind == syntax.Call && windowFunctions[name].kind != "" && (bound == "START" || bound == "END" || bound == "ROWTIME")
}

// groupWindow reads the arguments of TUMBLE(ts, …), or of TUMBLE_START(ts, …) and its like.
func (s *scope) groupWindow(r *relation, n *syntax.Node) (shape windowing.Config, eventTime ColumnID) {
	name, _, _ := strings.Cut(n.Text, "_")
	function := windowFunctions[name]
	if len(n.Args) != 1+len(function.lengths) {
		panic(syntax.Errorf(n.Pos, "%s takes %d arguments here", n.Text, 1+len(function.lengths)).WithFix("Write %s(ts, %s).", n.Text, function.example))
	}
	eventTime = r.requireTime(n.Args[0].Pos, s.bind(n.Args[0]), n.Text)
	lengths := map[string]*syntax.Node{}
	for i, parameter := range function.lengths {
		lengths[parameter] = n.Args[i+1]
	}
	return s.shape(n.Pos, function, lengths, eventTime), eventTime
}

func (s *scope) groupWindowBound(n *syntax.Node) *expr.Expr {
	name, bound, _ := strings.Cut(n.Text, "_")
	if bound == "" {
		panic(syntax.Errorf(n.Pos, "%s can stand only in FROM or GROUP BY", name).WithFix("Select %s_START(…) or %[1]s_END(…).", name))
	}
	if g := s.grouping; g != nil {
		shape, eventTime := s.rowScope(n.Text).groupWindow(g.input, n)
		if over, result := g.node.Over, g.node.Window; eventTime == over.EventTime && sameShape(shape, over.Shape) {
			return s.Read(map[string]ColumnID{"START": result.Start, "END": result.End, "ROWTIME": result.Time}[bound])
		}
	}
	panic(syntax.Errorf(n.Pos, "%s matches no window of GROUP BY", n.Text).WithFix("Group by %s(…), with the same arguments.", name))
}

func sameShape(a, b windowing.Config) bool {
	return a.Kind == b.Kind && a.Size == b.Size && a.Slide == b.Slide && a.Step == b.Step && a.Gap == b.Gap && a.Offset == b.Offset
}
