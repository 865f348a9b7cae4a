package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/Jeffail/gabs/v2"
	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

// The host gives a lint the line of the node whose rule found it. So a problem that
// one field has alone is left to that field's rule, and the component's rule keeps
// only those that lie between fields.
const fieldLintMethod = "event_window_lint_field"

func init() {
	spec := bloblang.NewPluginSpec().
		Deprecated(). // The only status that keeps it out of `list`.
		Description("Lists the problems in one field of an `event_window`. It serves that field's lint rule, and is of no use in a pipeline.").
		Param(bloblang.NewStringParam("name").Description("The last part of the field's path."))
	bloblang.MustRegisterMethodV2(fieldLintMethod, spec, func(params *bloblang.ParsedParams) (bloblang.Method, error) {
		name, err := params.GetString("name")
		return func(value any) (any, error) { return asList(problemsAlone(fieldPaths()[name], value)), nil }, err
	})
}

func fieldLintRule(name string) string {
	return fmt.Sprintf("root = this.%s(%q)", fieldLintMethod, name)
}

// fieldPaths finds a field by its last name, which is all that its declaration knows.
var fieldPaths = sync.OnceValue(func() map[string]string {
	f, paths := newFields(nil), map[string]string{"window": "window"}
	f.config(Buffer)
	f.readQuery()
	for _, path := range slices.Sorted(maps.Keys(f.visited)) {
		paths[path[strings.LastIndex(path, ".")+1:]] = path
	}
	return paths
})

// problemsAlone gives the problems that a field has whatever the others hold.
func problemsAlone(path string, value any) []string {
	if path == "" || value == nil {
		return nil
	}
	tree := gabs.New()
	_, _ = tree.SetP(value, path) // An empty tree has nothing to collide with.
	f, c := newFields(tree.Data()), &Config{}
	keepOwn := func(prefix string) []string {
		return slices.DeleteFunc(f.problems, func(problem string) bool { return !strings.HasPrefix(problem, prefix) })
	}
	switch _, isList := value.([]any); {
	case path == "query" || path == "query_file":
		f.readQuery()
		return f.problems
	case path == "aggregates" && isList:
		f.readAggregates(c)
		return f.problems
	case path == "aggregates": // The host calls a list's rule for each of its items too.
		return nil
	case path == "window" && f.text("window.size")+f.text("window.gap") == "":
		return nil // The section may be missing, and then its rule does not run.
	case path == "window":
		f.readWindows(c)
		if err := c.Engine.Windows.Validate(); err != nil && len(keepOwn("window.")) == 0 {
			return strings.Split(err.Error(), "\n")
		}
		return nil
	}
	f.config(Buffer)
	return keepOwn(path + " ")
}

// lints are the problems for a component's own rule: those that no field's rule reports.
func (f *fields) lints() []any {
	return asList(slices.DeleteFunc(f.problems, func(problem string) bool {
		named, _, _ := strings.Cut(problem, " ")
		isField := fieldPaths()[named[strings.LastIndex(named, ".")+1:]] == named
		return isField && f.hasAlone(named, problem) || f.hasAlone("window", problem) || f.hasAlone("aggregates", problem)
	}))
}

func (f *fields) hasAlone(path, problem string) bool {
	return slices.Contains(problemsAlone(path, f.tree.Path(path).Data()), problem)
}

func asList(problems []string) []any {
	list := make([]any, len(problems))
	for i, problem := range problems {
		list[i] = problem
	}
	return list
}
