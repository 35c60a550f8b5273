//go:build cgo

// Package syntax holds all that knows DuckDB's syntax tree, whose JSON changes
// between releases. It finds what a query asks of each table, and rewrites a
// query to read other scans and views. What it does not understand it leaves alone.
package syntax

import (
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A node is an object of the tree. Its members are nodes, []any and scalars.
type node map[string]any

// note is the member in which analysis keeps what it has found out about a node.
const note = "@"

func (n node) text(key string) string {
	s, _ := n[key].(string)
	return s
}

func (n node) flag(key string) bool {
	b, _ := n[key].(bool)
	return b
}

func (n node) child(key string) node {
	c, _ := n[key].(node)
	return c
}

func (n node) list(key string) []any {
	l, _ := n[key].([]any)
	return l
}

func itemsOf[T any](list []any) (items []T) {
	for _, item := range list {
		if t, ok := item.(T); ok {
			items = append(items, t)
		}
	}
	return items
}

func listOf[T any](items ...T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

func (n node) nodes(key string) []node   { return itemsOf[node](n.list(key)) }
func (n node) texts(key string) []string { return itemsOf[string](n.list(key)) }
func (n node) is(class string) bool      { return n.text("class") == class }
func (n node) keys() []string            { return slices.Sorted(maps.Keys(n)) }

// identity can be compared, and be a map's key, as a node cannot.
func (n node) identity() any { return reflect.ValueOf(n).UnsafePointer() }

// same reports whether two nodes are one.
func same(a, b node) bool { return a.identity() == b.identity() }

func (n node) isQuery() bool { return n["cte_map"] != nil }

func (n node) arguments() (arguments []node) {
	for _, argument := range n.nodes("arguments") {
		arguments = append(arguments, argument.child("expression"))
	}
	return arguments
}

// children yields the nodes directly below n, in a fixed order.
func (n node) children(yield func(node) bool) {
	keys := make([]string, 0, 16)
	for key, member := range n {
		switch member.(type) {
		case node, []any:
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		if !eachNode(n[key], yield) {
			return
		}
	}
}

// eachNode yields the nodes that a member is or lists.
func eachNode(member any, yield func(node) bool) bool {
	switch member := member.(type) {
	case node:
		return yield(member)
	case []any:
		for _, item := range member {
			if !eachNode(item, yield) {
				return false
			}
		}
	}
	return true
}

// walk yields n and the nodes below it, and enters those for which enter is true.
func (n node) walk(enter func(node) bool) iter.Seq[node] {
	return func(yield func(node) bool) {
		var visit func(node) bool
		visit = func(n node) bool {
			if !yield(n) {
				return false
			}
			if enter(n) {
				for child := range n.children {
					if !visit(child) {
						return false
					}
				}
			}
			return true
		}
		if n != nil {
			visit(n)
		}
	}
}

func (n node) all() iter.Seq[node] { return n.walk(func(node) bool { return true }) }

// own is all, without the insides of subqueries.
func (n node) own() iter.Seq[node] { return n.walk(func(n node) bool { return !n.isQuery() }) }

func some(nodes iter.Seq[node], test func(node) bool) bool {
	for n := range nodes {
		if test(n) {
			return true
		}
	}
	return false
}

// remembered returns f, worked out once for each node, so that asking at every level
// of a tree takes linear time. f asks about other nodes through its second argument.
func remembered[T any](f func(n node, ask func(node) T) T) (ask func(node) T) {
	known := map[any]T{}
	return func(n node) T {
		answer, has := known[n.identity()]
		if !has {
			answer = f(n, ask)
			known[n.identity()] = answer
		}
		return answer
	}
}

// holding returns a remembered test of whether a node, or any below it, passes another.
func holding(test func(node) bool) func(node) bool {
	return remembered(func(n node, holds func(node) bool) bool { return test(n) || some(n.children, holds) })
}

func ofClass(class string) func(node) bool { return func(n node) bool { return n.is(class) } }

// mapNodes copies a member of a node, with change applied to the nodes that it is or lists.
func mapNodes(member any, change func(node) node) any {
	switch member := member.(type) {
	case map[string]any: // as JSON decodes
		return change(member)
	case node:
		if member == nil {
			return nil
		}
		return change(member)
	case []any:
		list := make([]any, len(member))
		for i, item := range member {
			list[i] = mapNodes(item, change)
		}
		return list
	}
	return member
}

// clone copies a tree, without notes and places in the text.
func (n node) clone() node {
	if n == nil {
		return nil
	}
	copied := make(node, len(n))
	for key, member := range n {
		if key != note && !strings.HasPrefix(key, "query_location") {
			copied[key] = mapNodes(member, node.clone)
		}
	}
	return copied
}

// become changes n in place, so that its parent need not be known.
func (n node) become(other node) {
	other = maps.Clone(other)
	clear(n)
	maps.Copy(n, other)
}

// fold gives the form in which DuckDB compares names: only ASCII has a case.
func fold(name string) string {
	if !strings.ContainsFunc(name, func(c rune) bool { return c >= 'A' && c <= 'Z' }) {
		return name
	}
	folded := []byte(name)
	for i, c := range folded {
		if c >= 'A' && c <= 'Z' {
			folded[i] = c + 'a' - 'A'
		}
	}
	return string(folded)
}

// placesOf returns where each of some names is, by its folded form.
func placesOf(names []string) map[string][]int {
	places := make(map[string][]int, len(names))
	for i, name := range names {
		places[fold(name)] = append(places[fold(name)], i)
	}
	return places
}

// SameName reports whether two names are one to DuckDB.
func SameName(a, b string) bool { return len(a) == len(b) && fold(a) == fold(b) }
