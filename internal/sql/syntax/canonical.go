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

// digest stands for a form, so that a form's length does not grow with the depth of its expression.
func digest(form string) string {
	switch {
	case !understood(form):
		return unknown
	case len(form) <= len("#")+2*sha256.Size: // so that a digest stands for itself
		return form
	}
	return fmt.Sprintf("#%x", sha256.Sum256([]byte(form)))
}

// labels name the relations in sight. Expressions with one canonical form have one
// meaning, whatever their aliases and the order of their terms.
type labels struct {
	names map[*relation]string
	// expression returns a canonical form.
	expression func(node) string
	// isScalar reports whether an expression is surely not a list. Of lists, + is concatenation.
	isScalar func(node) bool
}

// labelled takes names that do not change afterwards.
func labelled(names map[*relation]string) *labels {
	l := &labels{names: names, isScalar: remembered(isScalar)}
	l.expression = remembered(func(n node, _ func(node) string) string { return digest(l.spell(n)) })
	return l
}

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

// signature is the block's canonical form, which is worked out once.
func (b *block) signature() string {
	if b.digest == "" {
		b.digest = unknown
		b.digest = digest(labelled(nil).query(b))
	}
	return b.digest
}

// with adds labels for a block's relations. Those that hold the same are told apart by their order.
func (l *labels) with(relations []*relation) *labels {
	names, signatures := map[*relation]string{}, signaturesOf(relations)
	maps.Copy(names, l.names)
	sorted, seen := slices.Sorted(slices.Values(signatures)), map[string]int{}
	for i, r := range relations {
		first, _ := slices.BinarySearch(sorted, signatures[i])
		names[r] = fmt.Sprint("r", len(l.names)+first+seen[signatures[i]])
		seen[signatures[i]]++
	}
	return labelled(names)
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

func (l *labels) each(nodes []node) (forms []string) {
	for _, n := range nodes {
		forms = append(forms, l.expression(n))
	}
	return forms
}

func (l *labels) spell(n node) string {
	kind, arguments := n.text("type"), n.arguments()
	comparison, compares := comparisons[kind]
	switch b := bindingOf(n); {
	case n == nil:
		return ""
	case n.isQuery():
		return l.query(blockOf(n))
	case b != nil && b.item != nil:
		return l.expression(b.item)
	case b != nil && l.names[b.relation] != "":
		return fmt.Sprintf("%s.%d%q", l.names[b.relation], b.column, b.members)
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
	case (n.function() == "+" || n.function() == "*") && len(arguments) == 2 && l.isScalar(n):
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

func isScalar(n node, isScalar func(node) bool) bool {
	if b := bindingOf(n); b != nil && b.item != nil {
		return isScalar(b.item)
	}
	if o := originOf(n); o.scan != nil {
		return !slices.Contains(o.scan.Table.Nested, o.column)
	}
	switch n.function() {
	case "+":
		return slices.ContainsFunc(n.arguments(), isScalar)
	case "-", "*", "/", "//", "%", "sum", "avg", "count", "count_star":
		return true
	}
	kind := n.child("literal").text("kind")
	return kind == "INTEGER" || kind == "NUMERIC"
}

func (l *labels) member(member any) string {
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

func (l *labels) shape(r *relation) (s shape) {
	if r.left == nil {
		return shape{parts: []string{l.names[r] + r.signature()}}
	}
	left, right := l.shape(r.left), l.shape(r.right)
	switch kind, join := r.text("ref_type"), r.text("join_type"); {
	case kind != "REGULAR" && kind != "CROSS" || r.child("sample") != nil || r.alias != "":
		s.parts = []string{unknown}
	case join == "INNER":
		s = shape{slices.Concat(left.parts, right.parts), slices.Concat(left.conditions, right.conditions, r.on)}
	case join == "RIGHT":
		s.parts = []string{group("LEFT", l.shapeForm(right), l.shapeForm(left), set("", l.each(r.on)...))}
	default:
		s.parts = []string{group(join, l.shapeForm(left), l.shapeForm(right), set("", l.each(r.on)...))}
	}
	return s
}

func (l *labels) shapeForm(s shape) string {
	return digest(set("from", s.parts...) + set("where", l.each(s.conditions)...))
}

func (l *labels) source(b *block) shape {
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
	aggregates := remembered(func(n node, aggregates func(node) bool) bool {
		if alias := bindingOf(n); alias != nil && alias.item != nil {
			return aggregates(alias.item)
		}
		return isAggregate(n) || !n.isQuery() && some(n.children, aggregates)
	})
	for _, o := range b.outputs {
		if b.groupsByAll() && hasColumn(o.expression) && !aggregates(o.expression) {
			groups = append(groups, o.expression)
		}
	}
	return groups
}

func (b *block) groupsByAll() bool { return b.text("aggregate_handling") == "FORCE_AGGREGATES" }

// vague reports whether groups and aggregates may be wrong about the block. ALL leaves
// out the items that take none of its columns, and a subquery may aggregate its rows.
func (b *block) vague() bool {
	// takes reports whether an expression uses a column of the block's own rows.
	takes := remembered(func(n node, takes func(node) bool) bool {
		if column := bindingOf(n); column != nil {
			return column.item == nil && column.relation.owner == b || column.item != nil && takes(column.item)
		}
		return some(n.children, takes)
	})
	if groups := b.groups(); b.groupsByAll() &&
		(groups == nil && !some(b.afterGrouping().own(), isAggregate) || slices.ContainsFunc(groups, func(n node) bool { return !takes(n) })) {
		return true
	}
	return some(b.afterGrouping().own(), func(query node) bool {
		return query.isQuery() && some(query.all(), func(n node) bool { return isAggregate(n) && takes(n) })
	})
}

func hasColumn(n node) bool { return some(n.all(), ofClass("COLUMN_REF")) }

func (l *labels) query(b *block) string {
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
