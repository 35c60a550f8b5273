//go:build cgo

package syntax

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// unknown is in every canonical form of which some part was not understood.
// Texts are quoted, so none holds it.
const unknown = "\x00"

func understood(form string) bool { return !strings.Contains(form, unknown) }

// labels name the relations in sight. Expressions with one canonical form have one
// meaning, whatever their aliases and the order of their terms.
type labels map[*relation]string

// signature says what a relation holds.
func (r *relation) signature() string {
	switch {
	case r.child("sample") != nil:
	case r.scan != nil:
		return strconv.Quote(r.scan.Table.Name)
	case r.inner != nil:
		return r.inner.signature()
	}
	return unknown
}

// signature is worked out once, and is a digest, since a chain of common table
// expressions would otherwise double the work and the length at each link.
func (b *block) signature() string {
	if b.digest == "" {
		b.digest = unknown
		if form := (labels{}).query(b); understood(form) {
			b.digest = fmt.Sprintf("%x", sha256.Sum256([]byte(form)))
		}
	}
	return b.digest
}

// with adds labels for a block's relations. Those that hold the same are told apart by their order.
func (l labels) with(relations []*relation) labels {
	inner, signatures := maps.Clone(l), signaturesOf(relations)
	sorted, seen := slices.Sorted(slices.Values(signatures)), map[string]int{}
	for i, r := range relations {
		inner[r] = fmt.Sprint("r", len(l)+slices.Index(sorted, signatures[i])+seen[signatures[i]])
		seen[signatures[i]]++
	}
	return inner
}

func signaturesOf(relations []*relation) (signatures []string) {
	for _, r := range relations {
		signatures = append(signatures, r.signature())
	}
	return signatures
}

func group(name string, parts ...string) string { return name + "(" + strings.Join(parts, ",") + ")" }

func set(name string, parts ...string) string {
	return group(name, slices.Sorted(slices.Values(parts))...)
}

func (l labels) each(nodes []node) (forms []string) {
	for _, n := range nodes {
		forms = append(forms, l.expression(n))
	}
	return forms
}

func (l labels) expression(n node) string {
	kind, arguments := n.text("type"), n.arguments()
	comparison, compares := comparisons[kind]
	switch b := bindingOf(n); {
	case n == nil:
		return ""
	case n.isQuery():
		return l.query(blockOf(n))
	case b != nil && b.item != nil:
		return l.expression(b.item)
	case b != nil && l[b.relation] != "":
		return fmt.Sprintf("%s.%d%q", l[b.relation], b.column, b.members)
	case n.is("COLUMN_REF") || n.is("STAR") || n.is("POSITIONAL_REFERENCE") || isMethod(n) || readsNames(n):
		return unknown
	case n.is("CONJUNCTION"):
		return set(kind, l.each(terms(n, kind))...)
	case compares && n.is("COMPARISON"):
		left, right := l.expression(n.child("left")), l.expression(n.child("right"))
		return min(group(comparison.op.String(), left, right), group(comparison.mirrored.String(), right, left))
	case kind == "COMPARE_IN":
		forms := l.each(n.nodes("children"))
		return group(kind, forms[0], set("", forms[1:]...))
	case (n.function() == "+" || n.function() == "*") && len(arguments) == 2 && isScalar(n):
		return set(n.function(), l.each(arguments)...)
	case n.is("FUNCTION") && n.function() == "count" && !n.flag("distinct") && len(arguments) == 1 && arguments[0].child("literal").text("kind") == "INTEGER":
		return l.expression(recalled(n, "count_star"))
	}
	var parts []string
	for _, key := range n.keys() {
		switch member := n[key]; {
		case key == note || key == "alias" || key == "qualified_name" || key == "is_operator" || member == nil || member == "" || member == false:
		case key == "type_name" || key == "function_name":
			parts = append(parts, key+strconv.Quote(fold(n.text(key))))
		default:
			parts = append(parts, key+l.member(member))
		}
	}
	return group("", parts...)
}

// isScalar reports whether an expression is surely not a list. Of lists, + is concatenation.
func isScalar(n node) bool {
	if b := bindingOf(n); b != nil && b.item != nil {
		return isScalar(b.item)
	}
	if o := originOf(n); o.scan != nil {
		return !slices.Contains(o.scan.Table.Nested, o.column)
	}
	switch n.function() {
	case "+":
		arguments := n.arguments()
		slices.Reverse(arguments) // a long sum is deep on its left
		return slices.ContainsFunc(arguments, isScalar)
	case "-", "*", "/", "//", "%", "sum", "avg", "count", "count_star":
		return true
	}
	kind := n.child("literal").text("kind")
	return kind == "INTEGER" || kind == "NUMERIC"
}

func (l labels) member(member any) string {
	switch member := member.(type) {
	case node:
		return l.expression(member)
	case []any:
		forms := make([]string, len(member))
		for i, item := range member {
			forms[i] = l.member(item)
		}
		return group("", forms...)
	}
	text, _ := json.Marshal(member) // it was read from JSON
	return string(text)
}

// recalled returns an aggregate with another function and arguments, over the same rows.
func recalled(aggregate node, function string, arguments ...node) node {
	other := call(function, arguments...)
	other["filter"] = aggregate["filter"]
	return other
}

// A shape is a FROM and a WHERE: conditions on the product of some parts.
type shape struct {
	parts      []string // relations, and joins other than inner ones
	conditions []node
}

func (l labels) shape(r *relation) (s shape) {
	if r.left == nil {
		return shape{parts: []string{l[r] + r.signature()}}
	}
	left, right := l.shape(r.left), l.shape(r.right)
	sides := []string{l.shapeForm(left), l.shapeForm(right)}
	switch kind, join := r.text("ref_type"), r.text("join_type"); {
	case kind != "REGULAR" && kind != "CROSS" || r.child("sample") != nil || r.alias != "":
		s.parts = []string{unknown}
	case join == "INNER":
		s = shape{slices.Concat(left.parts, right.parts), slices.Concat(left.conditions, right.conditions, r.on)}
	case join == "RIGHT":
		s.parts = []string{group("LEFT", sides[1], sides[0], set("", l.each(r.on)...))}
	default:
		s.parts = []string{group(join, sides[0], sides[1], set("", l.each(r.on)...))}
	}
	return s
}

func (l labels) shapeForm(s shape) string {
	return set("from", s.parts...) + set("where", l.each(s.conditions)...)
}

func (l labels) source(b *block) shape {
	s := l.shape(b.from)
	if s.conditions = slices.Concat(s.conditions, conjuncts(b.child("where_clause"))); b.child("sample") != nil {
		s.parts = []string{unknown}
	}
	return s
}

// groups returns what a block groups by, with numbers and ALL spelt out.
func (b *block) groups() (groups []node) {
	for _, n := range b.nodes("group_expressions") {
		text, _, isInteger := Constant{n}.Literal()
		if number, _ := strconv.Atoi(text); isInteger && number >= 1 && number <= len(b.outputs) {
			n = b.outputs[number-1].expression
		}
		groups = append(groups, n)
	}
	for _, o := range b.outputs {
		if b.groupsByAll() && hasColumn(o.expression) && !some(spelt(o.expression).own(), isAggregate) {
			groups = append(groups, o.expression)
		}
	}
	return groups
}

func (b *block) groupsByAll() bool { return b.text("aggregate_handling") == "FORCE_AGGREGATES" }

// takes reports whether an expression uses a column of the block's own rows.
func (b *block) takes(n node) bool {
	return some(n.all(), func(n node) bool {
		column := bindingOf(n)
		return column != nil && (column.item == nil && column.relation.owner == b || column.item != nil && b.takes(column.item))
	})
}

// vague reports whether groups and aggregates may be wrong about the block. ALL leaves
// out the items that take none of its columns, and a subquery may aggregate its rows.
func (b *block) vague() bool {
	if groups := b.groups(); b.groupsByAll() &&
		(groups == nil && !some(b.afterGrouping().own(), isAggregate) || slices.ContainsFunc(groups, func(n node) bool { return !b.takes(n) })) {
		return true
	}
	return some(b.afterGrouping().own(), func(query node) bool {
		return query.isQuery() && some(query.all(), func(n node) bool { return isAggregate(n) && b.takes(n) })
	})
}

func hasColumn(n node) bool { return some(n.all(), ofClass("COLUMN_REF")) }

func (l labels) query(b *block) string {
	switch {
	case b == nil || b.outputs == nil || b.vague():
		return unknown
	case b.from == nil:
		return l.expression(node{"op": b.node["setop_type"], "all": b.node["setop_all"], "of": b.node["children"], "then": b.node["modifiers"]})
	}
	l = l.with(b.relations)
	var outputs []string
	for _, o := range b.outputs {
		outputs = append(outputs, l.expression(o.expression))
	}
	groups := set("by", l.each(b.groups())...)
	if len(b.list("group_sets")) > 1 {
		groups = group("by", l.each(b.groups())...) + l.member(b.node["group_sets"])
	}
	return group("select", outputs...) + l.shapeForm(l.source(b)) + groups + fmt.Sprint(b.aggregates()) +
		set("having", l.each(conjuncts(b.child("having")))...) + group("qualify", l.expression(b.child("qualify"))) + l.member(b.node["modifiers"])
}
