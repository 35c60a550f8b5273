//go:build cgo

package syntax

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// A Pair is two scans in one inner join, all uses of whose columns are known.
type Pair struct {
	Scans [2]*Scan
	// Equal holds the columns, one of each, that must be equal.
	Equal [][2]int

	block *block
}

// Pairs returns the scans that are joined by equalities. Of those of one SELECT, only one can be divided.
func (a *Analysis) Pairs() (pairs []*Pair) {
	for _, b := range a.blocks {
		if len(b.relations) < 2 || b.obscure || b.unnamed(a.query.root) || b.merged != nil || !b.from.innerOnly() || some(b.all(), readsNames) {
			continue
		}
		first := len(pairs)
		for _, condition := range labelled(nil).source(b).conditions {
			left, right := bindingOf(condition.child("left")), bindingOf(condition.child("right"))
			if condition.text("type") != "COMPARE_EQUAL" || !a.divisible(b, left) || !a.divisible(b, right) || left.relation == right.relation {
				continue
			}
			if slices.Index(b.relations, left.relation) > slices.Index(b.relations, right.relation) {
				left, right = right, left
			}
			scans := [2]*Scan{left.relation.scan, right.relation.scan}
			at := slices.IndexFunc(pairs[first:], func(p *Pair) bool { return p.Scans == scans })
			if at < 0 {
				at, pairs = len(pairs)-first, append(pairs, &Pair{Scans: scans, block: b})
			}
			pairs[first+at].Equal = append(pairs[first+at].Equal, [2]int{left.column, right.column})
		}
	}
	return pairs
}

func (r *relation) innerOnly() bool {
	if r.left == nil {
		return r.child("sample") == nil
	}
	kind := r.text("ref_type")
	return r.text("join_type") == "INNER" && (kind == "REGULAR" || kind == "CROSS") && r.child("sample") == nil && r.left.innerOnly() && r.right.innerOnly() &&
		!some(r.child("condition").all(), func(n node) bool { return n.is("COLUMN_REF") && bindingOf(n) == nil })
}

func (a *Analysis) divisible(b *block, column *binding) bool {
	if column == nil || column.item != nil || column.relation.owner != b || column.relation.scan == nil || len(column.members) > 0 {
		return false
	}
	r := column.relation
	return !r.scan.Wildcard && !slices.ContainsFunc(r.columns, func(name string) bool { return a.loose[fold(name)] })
}

// Divide replaces the two scans with the union of their parts' joins. Each of
// parts is the numbers of two sources. It reports false if the SELECT has been divided already.
func (p *Pair) Divide(parts func() [][2]int) bool {
	const alias = "#joined"
	b, sides := p.block, [2]string{"left", "right"}
	if b.divided {
		return false
	}
	b.divided = true
	var items, equalities, branches []node
	places := map[*relation]map[int]string{}
	for side, s := range p.Scans {
		places[s.relation] = map[int]string{}
		for _, column := range s.Columns {
			name := StoredName(len(items))
			places[s.relation][column], items = name, append(items, named(columnRef(sides[side], s.Table.Columns[column]), name))
		}
	}
	for _, columns := range p.Equal {
		equalities = append(equalities, equality(
			columnRef(sides[0], p.Scans[0].Table.Columns[columns[0]]), columnRef(sides[1], p.Scans[1].Table.Columns[columns[1]])))
	}
	for _, sources := range parts() {
		branch := selectFrom(product(scanOf(sources[0], sides[0]), scanOf(sources[1], sides[1])), items...)
		branch["where_clause"], branches = allOf(equalities), append(branches, branch)
	}
	from := derivedTable(node{
		"type": "SET_OPERATION_NODE", "setop_type": "UNION", "setop_all": true, "children": listOf(branches...),
		"modifiers": []any{}, "cte_map": node{"map": []any{}},
	}, alias)
	for _, r := range b.relations {
		if places[r] == nil {
			from = product(from, r.node)
		}
	}
	b.node["from_table"], b.node["where_clause"] = from, allOf(labelled(nil).source(b).conditions)
	for query := range b.all() {
		for _, item := range query.nodes("select_list") {
			if names := item.texts("column_names"); item.text("alias") == "" && bindingOf(item) != nil && places[bindingOf(item).relation] != nil {
				item["alias"] = names[len(names)-1]
			}
		}
	}
	for n := range b.all() {
		if column := bindingOf(n); column != nil && places[column.relation] != nil {
			n["column_names"] = listOf(append([]string{alias, places[column.relation][column.column]}, column.members...)...)
		}
	}
	return true
}

func equality(left, right node) node {
	return node{"class": "COMPARISON", "type": "COMPARE_EQUAL", "left": left, "right": right}
}

func product(left, right node) node {
	return node{"type": "JOIN", "join_type": "INNER", "ref_type": "CROSS", "left": left, "right": right}
}

func scanOf(source int, alias string) node {
	return node{"type": "TABLE_FUNCTION", "alias": alias, "function": call(duck.ScanFunction, integer(source)), "with_ordinality": "WITHOUT_ORDINALITY"}
}

// unnamed reports whether the name of some item that others may read is its text, which dividing changes.
func (b *block) unnamed(root node) bool {
	return some(b.all(), func(query node) bool {
		return !same(query, root) && query.text("type") == "SELECT_NODE" && blockOf(query) != nil && blockOf(query).outer == nil &&
			(blockOf(query).outputs == nil || slices.Contains(blockOf(query).names(), ""))
	})
}
