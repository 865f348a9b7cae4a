package replay

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// step is a processor of a config, and its path there.
type step struct {
	path string
	node map[string]any
}

// upstream is what a message passes through on its way to a component.
type upstream struct {
	steps []step
	// fork is the path of a place where messages take different ways, which one file of events cannot show.
	fork string
	// scanner holds the fields of the input's event_file scanner, if it has one.
	scanner map[string]any
}

// processorLists are the fields whose processors run in a row.
var processorLists = []string{"processors", "try", "catch", "for_each"}

// upstreamOf follows a stream from its input to the component at a path.
func upstreamOf(tree map[string]any, path string) *upstream {
	u := &upstream{}
	walk("", tree["input"], func(_ string, node map[string]any) {
		if fields, ok := node["event_file"].(map[string]any); ok && u.scanner == nil {
			u.scanner = fields
		}
	})
	resources := resourcesOf(tree)
	var visit func(at string, node any) (arrived bool)
	visit = func(at string, node any) bool {
		if at == path {
			return true
		}
		leadsThere := strings.HasPrefix(path, at+".")
		switch node := node.(type) {
		case []any:
			isRow := slices.Contains(processorLists, at[strings.LastIndex(at, ".")+1:])
			before := len(u.steps)
			for i, child := range node {
				childAt := at + "." + strconv.Itoa(i)
				holdsIt := strings.HasPrefix(path+".", childAt+".")
				if leadsThere && !holdsIt && !isRow {
					continue // Another input or case, which this component never sees.
				}
				if processor, ok := child.(map[string]any); ok && isRow && !holdsIt {
					if resource, isResource := resources[fmt.Sprint(processor["resource"])]; isResource && resource.path == path {
						return true
					}
					u.add(step{childAt, inline(processor, resources, 0).(map[string]any)})
				} else if visit(childAt, child) {
					return true
				}
			}
			if !isRow && len(node) > 1 && len(u.steps) > before {
				u.fork = at
			}
		case map[string]any:
			if leadsThere && node["check"] != nil {
				u.fork = at + ".check"
			}
			if isComponent(node) {
				u.add(step{at, node})
				if !leadsThere {
					return false
				}
			}
			for _, name := range processorsLast(node) {
				if visit(at+"."+name, node[name]) {
					return true
				}
			}
		}
		return false
	}
	for _, section := range []string{"input", "buffer", "pipeline", "output"} {
		if visit(section, tree[section]) {
			return u
		}
	}
	return &upstream{scanner: u.scanner} // A resource that the stream does not use.
}

// add starts afresh at an earlier window, since the events of a later one are its results.
func (u *upstream) add(s step) {
	if isComponent(s.node) {
		*u = upstream{}
	} else {
		u.steps = append(u.steps, s)
	}
}

// processorsLast is the order in which a message meets the fields of an input.
func processorsLast(node map[string]any) []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(node)), func(name string) bool { return name == "batching" || name == "processors" })
	return append(names, "batching", "processors")
}

func resourcesOf(tree map[string]any) map[string]step {
	resources := map[string]step{}
	list, _ := tree["processor_resources"].([]any)
	for i, item := range list {
		node, _ := item.(map[string]any)
		if label, ok := node["label"].(string); ok {
			resources[label] = step{"processor_resources." + strconv.Itoa(i), node}
		}
	}
	return resources
}

// maxResourceDepth ends a circle of resources that name each other.
const maxResourceDepth = 8

// inline copies a processor with each resource in place of its name, and without labels, which could then repeat.
func inline(node any, resources map[string]step, depth int) any {
	switch node := node.(type) {
	case []any:
		list := make([]any, len(node))
		for i := range node {
			list[i] = inline(node[i], resources, depth)
		}
		return list
	case map[string]any:
		name, _ := node["resource"].(string)
		if resource, ok := resources[name]; ok && len(node) <= 2 && depth < maxResourceDepth {
			return inline(resource.node, resources, depth+1)
		}
		fields := map[string]any{}
		for name, child := range node {
			if name != "label" {
				fields[name] = inline(child, resources, depth)
			}
		}
		return fields
	}
	return node
}
