//go:build cgo

package syntax

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
)

// viewAlias names the stored rows in a rewritten block.
const viewAlias = "#view"

// A Match is a part of a query that a view can answer.
type Match struct {
	// Scans are those that the view would take the place of.
	Scans []*Scan

	block   *block
	rebuilt node
}

// Matches finds the outermost parts of the query that the view can answer, or says why there is none.
func (a *Analysis) Matches(v *View) (matches []*Match, whyNot string) {
	whyNot = "no part of the query selects from just its tables"
	if v.whole {
		whyNot = "it serves only its own query"
	}
	answered := map[*block]bool{}
	for _, b := range slices.Backward(a.blocks) {
		var rebuilt node
		reason := ""
		switch {
		case answered[b]:
		case v.whole:
			rebuilt = v.replace(b)
		default:
			rebuilt, reason = v.rebuild(b)
		}
		if whyNot = cmp.Or(reason, whyNot); rebuilt == nil {
			continue
		}
		for inner := range b.within {
			answered[inner] = true
		}
		matches = append(matches, &Match{Scans: b.scans(), block: b, rebuilt: rebuilt})
	}
	return matches, whyNot
}

func (b *block) scans() (scans []*Scan) {
	for inner := range b.within {
		for _, r := range inner.relations {
			if r.scan != nil {
				scans = append(scans, r.scan)
			}
		}
	}
	return scans
}

// within yields the block and those inside it.
func (b *block) within(yield func(*block) bool) {
	for n := range b.all() {
		if inner := blockOf(n); inner != nil && !yield(inner) {
			return
		}
	}
}

// Apply rewrites the query to read the view's stored columns from a query that
// gives them. The analysis is then out of date, but its other matches still apply.
func (m *Match) Apply(stored *Query) {
	m.rebuilt["from_table"] = derivedTable(stored.root.clone(), viewAlias)
	m.block.become(m.rebuilt)
}

func stored(column int) node { return columnRef(viewAlias, StoredName(column)) }

// replace returns a block that selects the view's result, if that is b's.
func (v *View) replace(b *block) node {
	if form := b.signature(); !understood(form) || form != v.block.signature() {
		// The spelling has qualified table names, so it means the same anywhere.
		if b.text("type") != v.block.text("type") || b.outer != nil || b.size != v.block.size || spelling(b.node) != v.spelling {
			return nil
		}
	}
	items := make([]node, len(v.Columns))
	for i, column := range v.Columns {
		if b.outputs != nil && b.outputs[i].name != "" {
			column.Name = b.outputs[i].name
		}
		items[i] = named(stored(i), column.Name)
	}
	return selectFrom(nil, items...)
}

// mostPairings bounds the search when one table is joined to itself many times.
const mostPairings = 720

// pairings yields each way to give b's relations the labels of the view's that hold the same.
func (v *View) pairings(b *block) iter.Seq[*labels] {
	own, theirs := signaturesOf(b.relations), signaturesOf(v.block.relations)
	return func(yield func(*labels) bool) {
		if form := set("", own...); b.from == nil || !understood(form) || form != set("", theirs...) {
			return
		}
		names, taken, tried := map[*relation]string{}, make([]bool, len(theirs)), 0
		var assign func(i int) bool
		assign = func(i int) bool {
			if i == len(own) {
				tried++
				return yield(labelled(maps.Clone(names))) && tried < mostPairings
			}
			for j, r := range v.block.relations {
				if !taken[j] && theirs[j] == own[i] {
					taken[j], names[b.relations[i]] = true, v.labels.names[r]
					if !assign(i + 1) {
						return false
					}
					taken[j] = false
				}
			}
			return true
		}
		assign(0)
	}
}

// rebuild returns a block that computes b's result from the view's keys and parts.
func (v *View) rebuild(b *block) (rebuilt node, whyNot string) {
	for l := range v.pairings(b) {
		r := &rebuilder{View: v, target: b, own: l}
		r.usesLooseKey = remembered(func(n node, uses func(node) bool) bool {
			return r.isLooseKey(n) || !isAggregate(n) && !n.isQuery() && some(n.children, uses)
		})
		if rebuilt = r.run(); r.whyNot == "" {
			return rebuilt, ""
		}
		if whyNot == "" || r.filtered {
			whyNot = r.whyNot
		}
	}
	return nil, whyNot
}

// A rebuilder tries one pairing.
type rebuilder struct {
	*View
	target       *block
	own          *labels
	usesLooseKey func(node) bool

	filtered   bool // the view's conditions are all the target's
	sameGroups bool // each of the target's groups is one stored row
	whyNot     string
}

func (r *rebuilder) fail(reason string) node {
	if r.whyNot == "" {
		r.whyNot = reason
	}
	return nil
}

// beyond returns the conditions other than the view's, which must all be there.
func (r *rebuilder) beyond(conditions, views []node) (rest []node) {
	met := map[string]bool{}
	for _, form := range r.labels.each(views) {
		met[form] = false
	}
	for _, condition := range conditions {
		form := r.own.expression(condition)
		if _, required := met[form]; required {
			met[form] = understood(form)
		} else {
			rest = append(rest, condition)
		}
	}
	if slices.Contains(slices.Collect(maps.Values(met)), false) {
		r.fail("it has a condition that the query lacks")
	}
	return rest
}

func (r *rebuilder) run() node {
	b := r.target
	own, views := r.own.source(b), r.labels.source(r.block)
	if form := set("", own.parts...); !understood(form) || form != set("", views.parts...) {
		return r.fail("the query joins its tables in another way")
	}
	further := r.beyond(own.conditions, views.conditions)
	r.filtered = r.whyNot == ""
	groups := r.own.each(b.groups())
	r.sameGroups = len(b.list("group_sets")) <= 1 && (len(r.keys) > 0 || further == nil) &&
		len(slices.Compact(slices.Sorted(slices.Values(groups)))) == len(r.keys) &&
		!slices.ContainsFunc(groups, func(form string) bool { _, has := r.keys[form]; return !has })
	switch {
	case b.outputs == nil || b.vague():
		return r.fail("the query's select list is not understood")
	case r.grouped && (!b.aggregates() || len(r.keys) == 0 && len(groups) > 0):
		return r.fail("it has only totals, and the query needs the rows behind them")
	case r.block.child("having") != nil && !r.sameGroups:
		return r.fail("its HAVING has left out groups that another grouping needs")
	}
	r.beyond(conjuncts(b.child("having")), conjuncts(r.block.child("having")))

	var items []node
	for _, o := range b.outputs {
		if item := r.expression(o.expression); item != nil {
			items = append(items, named(item, o.name))
		}
	}
	rebuilt := selectFrom(nil, items...)
	for key, member := range mapChildren(node{
		"where_clause": allOf(further), "having": b.node["having"], "qualify": b.node["qualify"], "modifiers": b.node["modifiers"],
		"group_expressions": b.node["group_expressions"],
	}, r.expression) {
		rebuilt[key] = member
	}
	written := b.nodes("group_expressions")
	for i, n := range rebuilt.nodes("group_expressions") {
		if n.is("CONSTANT") && r.whyNot == "" && !written[i].is("CONSTANT") {
			return r.fail("the query groups by a constant")
		}
	}
	for _, key := range []string{"cte_map", "group_sets", "aggregate_handling"} {
		rebuilt[key] = b.node[key]
	}
	return rebuilt
}

// expression returns n in terms of the stored columns.
func (r *rebuilder) expression(n node) node {
	b := bindingOf(n)
	switch {
	case r.whyNot != "":
		return nil
	case n.isQuery():
		return r.subquery(n)
	case b != nil && b.item != nil && (b.item.text("alias") == "" || r.selects(b.item)):
		return r.expression(b.item)
	case n.is("STAR") && n.flag("columns") && n.child("expr") == nil: // ORDER BY ALL
		return n.clone()
	case isVolatile(n) || isMethod(n) || readsNames(n) || n.is("STAR") || n.is("POSITIONAL_REFERENCE") || n.flag("export_state"):
		return r.fail("the query has an expression that is not understood")
	}
	if column, isKey := r.key(n); isKey {
		return stored(column)
	}
	switch {
	case isAggregate(n) && r.grouped:
		return r.aggregate(n)
	case n.is("COLUMN_REF") && (b == nil && !readsClock(n) || r.owns(n)):
		return r.fail("it does not keep " + strings.Join(n.texts("column_names"), "."))
	case r.grouped && (n.is("FUNCTION") || n.is("CAST")) && !isAggregate(n) && r.usesLooseKey(n):
		return r.fail("the query computes with a key whose equal values can differ, as 0.0 and -0.0 do")
	}
	return mapChildren(n, r.expression)
}

func (r *rebuilder) key(n node) (column int, isKey bool) {
	column, isKey = r.keys[r.own.expression(n)]
	return column, isKey && n.text("class") != "" && hasColumn(n)
}

func (r *rebuilder) isLooseKey(n node) bool {
	column, isKey := r.key(n)
	return isKey && r.Columns != nil && slices.ContainsFunc([]string{"FLOAT", "DOUBLE", "INTERVAL"}, func(name string) bool {
		return strings.Contains(r.Columns[column].SQL, name)
	})
}

func (r *rebuilder) selects(item node) bool {
	return slices.ContainsFunc(r.target.aliased[fold(item.text("alias"))], func(own *aliasedItem) bool { return same(own.node, item) })
}

// owns reports whether a reference is to something that the rewriting takes away.
func (r *rebuilder) owns(n node) bool {
	b := bindingOf(n)
	return b != nil && (b.item == nil && b.relation.owner == r.target || b.item != nil && r.selects(b.item))
}

func (r *rebuilder) subquery(query node) node {
	if some(query.all(), func(n node) bool {
		return r.owns(n) || isVolatile(n) || isMethod(n) || n.is("COLUMN_REF") && bindingOf(n) == nil
	}) {
		return r.fail("a subquery refers to the rows behind it")
	}
	return query.clone()
}

func (r *rebuilder) part(n node) (node, bool) {
	column, has := r.parts[r.own.expression(n)]
	return stored(column), has
}

func total(counts node) node {
	return cast(operator("OPERATOR_COALESCE", call("sum", counts), integer(0)), "BIGINT")
}

func (r *rebuilder) aggregate(n node) node {
	function, distinct := n.function(), n.flag("distinct")
	// min(x, n) is a list of the n least.
	idempotent := slices.Contains([]string{"min", "max", "bool_and", "bool_or"}, function) && len(n.arguments()) == 1
	switch part, has := r.part(n); {
	case !has:
	case idempotent, function == "sum" && !distinct:
		return call(function, part)
	case (function == "count" || function == "count_star") && !distinct:
		return total(part)
	case r.sameGroups:
		return call("first", part)
	default:
		return r.fail(function + " cannot be added up over its groups")
	}
	if argument, state := r.averaged(r.own, n); state != nil {
		sums, hasSums := r.part(recalled(n, "sum", argument))
		if counts, hasCounts := r.part(recalled(n, "count", argument)); hasSums && hasCounts {
			return average(call("sum", sums), total(counts), state)
		}
	}
	// What takes no notice of repeats can be computed from the keys.
	if (idempotent || distinct && function == "count") && some(n.all(), r.owns) {
		return mapChildren(n, r.expression)
	}
	return r.fail("it does not keep the query's " + strings.TrimSuffix(function, "_star"))
}

// average has DuckDB's own avg finish the job, since it divides with more
// precision than SQL can, and the last bit would differ.
func average(sum, count node, state *averageState) node {
	if strings.HasPrefix(state.of, "DECIMAL") {
		sum = call("replace", cast(sum, "VARCHAR"), constant("STRING", "."), constant("STRING", ""))
	}
	fields := call("struct_pack", cast(count, "UBIGINT"), cast(sum, state.total))
	for i, name := range []string{"count", "value"} {
		field := fields.nodes("arguments")[i]
		field["name"], field.child("expression")["alias"] = name, name
	}
	return call("finalize", call("to_aggregate_state", fields, constant("STRING", "avg"), call("list_value", constant("STRING", state.of))))
}
