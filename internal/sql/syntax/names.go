//go:build cgo

package syntax

import "slices"

func (a *Analysis) reference(n node, in *scope) {
	b := in.resolve(n.texts("column_names"), n)
	if b == nil || b.item != nil {
		a.doubt(n)
	}
	if b == nil {
		if column := in.outsiderOf(n.texts("column_names")); column != nil {
			n[note] = column
		}
	} else {
		if n[note] = b; b.item == nil && b.relation.scan != nil {
			b.relation.scan.Columns = append(b.relation.scan.Columns, b.column)
		}
	}
}

// doubt takes a reference for one to any column that it could name.
func (a *Analysis) doubt(n node) {
	delete(n, note)
	for _, name := range n.texts("column_names") {
		a.loose[fold(name)] = true
	}
}

// resolve returns nil wherever there is any doubt. The query is known to bind,
// so a name that one relation surely has is not also another's.
func (s *scope) resolve(names []string, reference node) *binding {
	for start := s; s != nil; s = s.outer {
		var labelled []*relation
		unknown := false
		for _, r := range s.relations {
			if unknown = unknown || r.columns == nil; SameName(r.alias, names[0]) {
				labelled = append(labelled, r)
			}
		}
		if len(labelled) > 0 && len(names) > 1 {
			if len(labelled) > 1 || s.block.obscure {
				return nil
			}
			return labelled[0].bind(names[1:])
		}
		if s.block.obscure || unknown && slices.Contains(s.block.merged, fold(names[0])) {
			return nil
		}
		items := s.itemsNamed(names[0], reference)
		var found []*binding
		for _, r := range s.relations {
			if b := r.bind(names); b != nil {
				b.contested, found = len(items) > 0, append(found, b)
			}
		}
		switch {
		case len(found) > 1 && !s.block.leads(found[0]), len(found) > 0 && found[0].contested && s != start:
			return nil
		case len(found) > 0:
			return found[0]
		case unknown || len(labelled) > 0 || len(items) > 1 || len(items) == 1 && (len(names) > 1 || !s.items):
			return nil
		case len(items) == 1:
			return &binding{item: items[0]}
		case slices.ContainsFunc(s.relations, func(r *relation) bool { return r.places[""] != nil }) && !isWord(names[0]):
			return nil // it may be a name that DuckDB made up
		}
	}
	return nil
}

// leads reports whether a column is the one that a name in USING means.
func (b *block) leads(column *binding) bool {
	return slices.ContainsFunc(b.leading, func(left *binding) bool {
		return left != nil && left.relation == column.relation && left.column == column.column
	})
}

func isWord(name string) bool {
	return name != "" && name[0]-'0' > 9 && !slices.ContainsFunc([]byte(name), func(c byte) bool { return !isWordByte(c) })
}

func (r *relation) bind(names []string) *binding {
	if r.places == nil {
		r.places = placesOf(r.columns)
	}
	places := r.places[fold(names[0])]
	if places == nil {
		return nil
	}
	return &binding{relation: r, column: places[0], members: names[1:]}
}

// An aliasedItem is an item of a select list that gives a new name.
type aliasedItem struct {
	node
	inside map[any]bool // the identities of its nodes, once they have been asked about
}

func aliasedItems(query node) map[string][]*aliasedItem {
	items := map[string][]*aliasedItem{}
	for _, item := range query.nodes("select_list") {
		if alias := fold(item.text("alias")); alias != "" {
			items[alias] = append(items[alias], &aliasedItem{node: item})
		}
	}
	return items
}

func (item *aliasedItem) holds(n node) bool {
	if item.inside == nil {
		item.inside = map[any]bool{}
		for inner := range item.all() {
			item.inside[inner.identity()] = true
		}
	}
	return item.inside[n.identity()]
}

// itemsNamed returns up to two of the select list's items with an alias, other than one that holds the reference.
func (s *scope) itemsNamed(name string, reference node) (items []node) {
	for _, item := range s.block.aliased[fold(name)] {
		names := item.texts("column_names")
		if len(names) > 0 && SameName(names[len(names)-1], name) || item.holds(reference) {
			continue
		}
		if items = append(items, item.node); len(items) == 2 {
			break
		}
	}
	return items
}

// findOutputs spells out the select list, where it can.
func (b *block) findOutputs() {
	if branches := b.nodes("children"); b.text("type") == "SET_OPERATION_NODE" && len(branches) > 0 && b.text("setop_type") != "UNION_BY_NAME" {
		for _, first := range blockOf(branches[0]).outputs {
			b.outputs = append(b.outputs, output{name: first.name})
		}
	}
	var outputs []output
	for _, item := range b.nodes("select_list") {
		name, parts := item.text("alias"), item.texts("column_names")
		switch {
		case isPlainStar(b.shown(item)) && name == "":
			expanded := b.expand(item.text("relation_name"))
			if expanded == nil {
				return
			}
			outputs = append(outputs, expanded...)
			continue
		case some(item.own(), func(n node) bool { return n.is("STAR") || multipliers[n.function()] }):
			return
		case name == "" && len(parts) > 0:
			name = parts[len(parts)-1]
		}
		outputs = append(outputs, output{name, item})
	}
	b.outputs = append(b.outputs, outputs...)
}

// resolveLateNames corrects the clauses in which an item's name comes before a column's.
func (a *Analysis) resolveLateNames(b *block) {
	late := node{"having": b.node["having"], "qualify": b.node["qualify"], "modifiers": b.node["modifiers"]}
	for n := range late.walk(func(n node) bool { return !n.isQuery() && !isAggregate(n) }) {
		if bound := bindingOf(n); bound != nil && bound.contested {
			a.doubt(n)
		}
	}
	targets := modifier(b.node, "DISTINCT").nodes("distinct_on_targets")
	for _, order := range modifier(b.node, "ORDER").nodes("orders") {
		targets = append(targets, order.child("expression"))
	}
	outputs := placesOf(b.names())
	for _, n := range targets {
		if names := n.texts("column_names"); len(names) == 1 {
			if places := outputs[fold(names[0])]; b.outputs == nil || len(places) > 1 {
				a.doubt(n)
			} else if places != nil {
				n[note] = &binding{item: integer(places[0] + 1)}
			}
		}
	}
}

func (b *block) expand(alias string) (outputs []output) {
	if b.obscure || alias == "" && b.merged != nil {
		return nil
	}
	for _, r := range b.from.visible() {
		if alias != "" && !SameName(alias, r.alias) {
			continue
		}
		if r.columns == nil {
			return nil
		}
		columns := r.columns
		if r.scan != nil {
			columns = columns[:len(columns)-r.scan.Table.Hidden]
		}
		for column, name := range columns {
			reference := columnRef(r.alias, name)
			if r.alias == "" {
				reference = columnRef(name)
			}
			reference[note] = &binding{relation: r, column: column}
			outputs = append(outputs, output{name, reference})
		}
	}
	return outputs
}

func (b *block) names() (names []string) {
	for _, o := range b.outputs {
		names = append(names, o.name)
	}
	return names
}

// An origin is the stored column that an expression merely passes on.
type origin struct {
	scan    *Scan
	column  int
	members []string
}

// originOf returns the origin of an expression whose every value is NULL or one of that column's.
func originOf(n node) (o origin) {
	b := bindingOf(n)
	switch {
	case b == nil || b.item != nil:
		return origin{}
	case b.relation.scan != nil:
		return origin{b.relation.scan, b.column, b.members}
	}
	if inner := b.relation.inner; inner != nil {
		if o = inner.originOf(b.column); o.scan != nil {
			o.members = slices.Concat(o.members, b.members)
		}
	}
	return o
}

func (b *block) originOf(column int) origin {
	if column >= len(b.outputs) {
		return origin{}
	}
	passed := b.outputs[column].expression
	if inner := bindingOf(passed); inner == nil || inner.contested || inner.item != nil || inner.relation.owner != b {
		return origin{}
	}
	return originOf(passed)
}
