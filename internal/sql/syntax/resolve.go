//go:build cgo

package syntax

import (
	"slices"
	"strings"
)

// A Table is one of the tables that chunkdex supplies.
type Table struct {
	Name        string
	Columns     []string
	Nested      []int // the columns that are not scalars
	WithMembers []int // the columns of JSON, and of text that holds it
	// Traced is the table with more columns, which say where each row lies. Those last Hidden ones are no part of *.
	Traced *Table
	Hidden int
}

// A Catalog finds a table by name, or returns nil.
type Catalog func(name string) *Table

// A Scan is one mention of a table.
type Scan struct {
	Table *Table
	Alias string
	// Columns are those that the query names. With Wildcard it may need any.
	Columns  []int
	Wildcard bool
	// Filter is true of every row that can make a difference to the answer.
	Filter []*Test
	// Joins tell of further rows that can make none.
	Joins []Join

	relation *relation
	tests    map[any]*Test // by the identity of each condition that was handed to it
}

// An Analysis is what is known of a query as it was when it was analysed.
type Analysis struct {
	Scans []*Scan

	query   *Query
	catalog Catalog
	blocks  []*block        // inner ones first
	defined map[string]int  // how many common table expressions have each name
	used    map[string]int  // how many references have each name
	foreign []string        // names that are neither tables of ours nor surely common table expressions
	covert  bool            // a function may read any common table expression
	loose   map[string]bool // the parts of column references that could not be resolved
	// seesOtherRows reports whether a node holds something that makes one row's result depend on others.
	seesOtherRows func(node) bool
}

// A block is a SELECT, or a set operation on blocks.
type block struct {
	node
	outer       *scope
	from        *relation
	relations   []*relation               // the leaves of from
	outputs     []output                  // nil if they are unknown
	merged      []string                  // names in USING
	leading     []*binding                // the columns that those names mean
	divided     bool                      // a join has been, by bucket
	natural     bool                      // it has a natural join
	obscure     bool                      // its bare names cannot be resolved
	digest      string                    // its signature, once that is known
	size        int                       // the number of blocks inside it
	aliased     map[string][]*aliasedItem // by folded alias
	transparent bool                      // a filter on the columns that it passes on may come before it
}

type output struct {
	name       string // "" if DuckDB makes it up
	expression node
}

// A relation is an item of FROM: a scan, a derived table, a join, or something unknown.
type relation struct {
	node
	owner   *block
	alias   string
	columns []string         // nil if they are unknown
	places  map[string][]int // of columns, once one has been looked for
	scan    *Scan
	inner   *block
	shared  bool // inner is a common table expression that others read too
	renamed bool // its columns have been given other names
	foreign bool // it surely names neither a table of ours nor a common table expression

	left, right *relation
	on          []node
}

// A binding is what a column reference means: a relation's column, or an item of
// the select list. In ORDER BY, an item is given by its number.
type binding struct {
	relation *relation
	column   int
	members  []string // of a struct
	item     node
	// contested says that an item has the column's name, which after grouping it may hide.
	contested bool
}

func bindingOf(n node) *binding {
	b, _ := n[note].(*binding)
	return b
}

func blockOf(query node) *block {
	b, _ := query[note].(*block)
	return b
}

// A scope is the names in sight at one place.
type scope struct {
	block     *block
	relations []*relation
	items     bool // the select list's aliases too
	outer     *scope
}

// A definition is a common table expression, in a chain of those in sight.
type definition struct {
	name    string
	body    *block // nil if nothing is known of it
	columns []string
	// open means that this is its own body, where the name means what it did before.
	open bool
	next *definition
}

// Analyze resolves the query's names, and finds what it asks of each scan.
func (q *Query) Analyze(catalog Catalog) *Analysis {
	a := &Analysis{query: q, catalog: catalog, defined: map[string]int{}, used: map[string]int{}, loose: map[string]bool{}}
	a.seesOtherRows = holding(func(n node) bool { return n.is("WINDOW") || n.is("COLLATE") })
	for n := range q.root.all() {
		delete(n, note)
		for _, entry := range n.child("cte_map").nodes("map") {
			a.defined[fold(entry.text("key"))]++
		}
		if n.text("type") == "BASE_TABLE" {
			a.used[fold(n.text("table_name"))]++
		}
		a.covert = a.covert || n.text("type") == "TABLE_FUNCTION" && readers[n.child("function").function()]
	}
	a.block(q.root, nil, nil)
	for _, b := range a.blocks {
		b.constrain(nil)
	}
	for _, s := range a.Scans {
		for column, name := range s.relation.columns {
			if a.loose[fold(name)] {
				s.Columns = append(s.Columns, column)
			}
		}
		slices.Sort(s.Columns)
		s.Columns, s.Wildcard = slices.Compact(s.Columns), s.Wildcard || a.loose[fold(s.Alias)]
	}
	return a
}

func (a *Analysis) block(query node, outer *scope, with *definition) *block {
	b := &block{node: query, outer: outer, aliased: aliasedItems(query)}
	query[note] = b
	before := len(a.blocks)
	entries := query.child("cte_map").nodes("map")
	for _, entry := range entries {
		name, value := fold(entry.text("key")), entry.child("value")
		if a.used[name] == 0 {
			continue
		}
		body := a.block(value.child("query_node"), nil, &definition{name: name, open: true, next: with})
		with = &definition{name: name, body: body, columns: value.texts("aliases"), next: with}
	}
	if query.text("type") == "RECURSIVE_CTE_NODE" {
		with = &definition{name: fold(query.text("cte_name")), next: with}
	}
	var inside *scope
	if query.text("type") == "SELECT_NODE" {
		b.from = a.relation(query.child("from_table"), b, with)
		inside = &scope{block: b, relations: b.from.visible(), items: true, outer: outer}
	}
	for _, key := range query.keys() {
		if key == "cte_map" || key == "from_table" {
			continue
		}
		for child := range (node{key: query[key]}).children {
			if child.isQuery() {
				a.block(child, outer, with)
			} else if !ordersByAll(child) { // which takes the select list, and no other column
				a.expression(child, inside, with)
			}
		}
	}
	b.findOutputs()
	a.resolveLateNames(b)
	b.transparent, b.size = !b.choosesRows() && !a.seesOtherRows(query), len(a.blocks)-before
	a.blocks = append(a.blocks, b)
	return b
}

func (a *Analysis) relation(n node, b *block, with *definition) *relation {
	r := &relation{node: n, owner: b, alias: n.text("alias")}
	switch n.text("type") {
	case "EMPTY":
		return r
	case "JOIN":
		r.left, r.right = a.relation(n.child("left"), b, with), a.relation(n.child("right"), b, with)
		a.join(r, with)
		return r
	case "BASE_TABLE":
		a.table(r, with)
	case "SUBQUERY":
		r.inner = a.block(n.child("subquery").child("node"), nil, with)
		r.columns = r.inner.names()
	case "SHOW_REF":
	default:
		for _, earlier := range b.relations { // which it may name, or take whole
			earlier.wildcard()
		}
		a.expression(n, nil, with)
	}
	r.columns = renamed(r.columns, n.texts("column_name_alias"))
	b.relations = append(b.relations, r)
	return r
}

// renamed returns nil if two columns end up with one name, as DuckDB then makes up another.
func renamed(columns, aliases []string) []string {
	columns = slices.Clone(columns)
	copy(columns, aliases)
	seen := map[string]bool{}
	for _, name := range columns {
		if name != "" && seen[fold(name)] {
			return nil
		}
		seen[fold(name)] = true
	}
	return columns
}

func (a *Analysis) table(r *relation, with *definition) {
	name, ours := tableName(r.node)
	r.node[note] = r
	if r.alias == "" {
		r.alias = name
	}
	unseen, inBody := a.defined[fold(name)], false
	for d := with; d != nil && r.text("schema_name") == ""; d = d.next {
		switch inBody = inBody || d.open; {
		case d.name != fold(name):
		case d.open:
			unseen--
		case d.body == nil:
			return
		default:
			r.inner, r.shared, r.columns = d.body, a.used[d.name] > 1 || a.covert, renamed(d.body.names(), d.columns)
			r.renamed = len(d.columns)+len(r.list("column_name_alias")) > 0
			return
		}
	}
	table := a.catalog(name)
	if table != nil && table.Traced != nil && r.text("schema_name") == OriginSchema {
		table, ours = table.Traced, true
	}
	// DuckDB's releases differ on which later definitions a body can see.
	if table == nil || !ours || inBody && unseen > 0 || r.child("at_clause") != nil {
		a.foreign, r.foreign = append(a.foreign, name), table == nil && a.defined[fold(name)] == 0
		return
	}
	r.columns, r.scan = table.Columns, &Scan{Table: table, Alias: r.alias, relation: r, tests: map[any]*Test{}}
	r.scan.Wildcard = len(r.list("column_name_alias")) > 0
	a.Scans = append(a.Scans, r.scan)
}

func (a *Analysis) join(r *relation, with *definition) {
	b, left, right := r.owner, r.left.visible(), r.right.visible()
	a.expression(r.child("condition"), &scope{block: b, relations: slices.Concat(left, right)}, with)
	a.expression(r.child("ranking_expression"), nil, with)
	r.on = conjuncts(r.child("condition"))
	for _, name := range r.texts("using_columns") {
		sides := [2]node{columnRef(name), columnRef(name)}
		a.expression(sides[0], &scope{block: b, relations: left}, with)
		a.expression(sides[1], &scope{block: b, relations: right}, with)
		r.on = append(r.on, equality(sides[0], sides[1]))
		// The name means the left side's column, unless that may be absent.
		b.merged, b.leading = append(b.merged, fold(name)), append(b.leading, bindingOf(sides[0]))
		b.obscure = b.obscure || r.text("join_type") == "RIGHT" || r.text("join_type") == "FULL"
	}
	if r.text("ref_type") == "NATURAL" || r.alias != "" {
		b.obscure, b.natural = true, b.natural || r.text("ref_type") == "NATURAL"
		r.wildcard()
	}
}

// visible returns the leaves whose columns a join gives out.
func (r *relation) visible() []*relation {
	switch kind := r.text("join_type"); {
	case r.text("type") == "EMPTY":
		return nil
	case r.left == nil:
		return []*relation{r}
	case kind == "SEMI" || kind == "ANTI":
		return r.left.visible()
	}
	return slices.Concat(r.left.visible(), r.right.visible())
}

func (r *relation) wildcard() {
	for _, leaf := range r.visible() {
		if leaf.scan != nil {
			leaf.scan.Wildcard = true
		}
	}
}

// expression resolves the column references below n. With no scope, none can be.
func (a *Analysis) expression(n node, in *scope, with *definition) {
	switch {
	case n == nil:
		return
	case n.isQuery():
		a.block(n, in, with)
		return
	case n.is("COLUMN_REF"):
		a.reference(n, in)
	case n.is("LAMBDA"):
		in = nil // its parameters hide columns
	case n.text("type") == "BASE_TABLE":
		a.table(&relation{node: n}, with)
		if last := len(a.Scans) - 1; last >= 0 && a.Scans[last].relation.owner == nil {
			a.Scans[last].Wildcard = true
		}
	case isMethod(n):
		a.loose[fold(n.text("schema"))], a.loose[fold(n.text("catalog"))] = true, true
	case n.text("subquery_type") == "EXISTS":
		if query := n.child("subquery").child("node"); len(query.list("select_list")) == 1 && isPlainStar(query.nodes("select_list")[0]) &&
			len(query.list("modifiers"))+len(query.list("group_sets")) == 0 && query.text("aggregate_handling") == "STANDARD_HANDLING" {
			query["select_list"] = listOf(integer(1))
		}
	case in != nil && (n.is("STAR") || n.is("POSITIONAL_REFERENCE")):
		in.block.wildcard(n)
	}
	for child := range n.children {
		a.expression(child, in, with)
	}
}

func (b *block) wildcard(star node) {
	name := star.text("relation_name")
	for _, r := range b.relations {
		if name == "" || SameName(name, r.alias) || !slices.ContainsFunc(b.relations, func(r *relation) bool { return SameName(name, r.alias) }) {
			r.wildcard()
		}
	}
}

func ordersByAll(n node) bool {
	orders := n.nodes("orders")
	if n.text("type") != "ORDER_MODIFIER" || len(orders) != 1 {
		return false
	}
	all := orders[0].child("expression")
	return all.flag("columns") && all.text("relation_name") == "" && isUnmodifiedStar(all)
}

func isPlainStar(n node) bool { return !n.flag("columns") && isUnmodifiedStar(n) }

func isUnmodifiedStar(n node) bool {
	return n.is("STAR") && n.child("expr") == nil && !slices.ContainsFunc(n.keys(), func(key string) bool {
		return strings.HasSuffix(key, "_list") && len(n.list(key)) > 0
	})
}
