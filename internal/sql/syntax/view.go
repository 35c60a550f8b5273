//go:build cgo

package syntax

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// A View is the definition of a materialized view.
//
// Where it can, a view stores its keys (what it groups by or, if it does not
// group, what it selects) and each aggregate apart, so that other queries can
// be built from them. Otherwise it stores its result, and serves only its own
// query. Which columns are stored follows from the definition alone, so a
// change to these rules changes the stored format.
type View struct {
	// Stored is the query whose result is stored, and Columns are its columns.
	Stored  string
	Columns []duck.Column

	block    *block
	labels   *labels
	spelling string
	whole    bool
	grouped  bool
	keys     map[string]int    // the stored column of each canonical form
	parts    map[string]int    // the same for aggregates
	summed   map[string]string // the type of what sum and avg take, by its canonical form
}

// Tables returns the tables of a query that can be a view, or why it cannot.
func (q *Query) Tables(catalog Catalog) (tables []*Table, err error) {
	a := q.Clone().Analyze(catalog)
	for n := range a.query.root.all() {
		if reason := whyUnsteady(n); reason != "" {
			return nil, errors.New(reason)
		}
	}
	if len(a.foreign) > 0 {
		return nil, advice.With(advice.GiveTable, fmt.Errorf("it reads %q, which is not one of the tables", a.foreign[0]))
	}
	for _, s := range a.Scans {
		if !slices.Contains(tables, s.Table) {
			tables = append(tables, s.Table)
		}
	}
	if len(tables) == 0 {
		return nil, errors.New("it reads no table, so there is no index to keep it in")
	}
	return tables, nil
}

// NewView works out what is stored for a definition that binds.
func NewView(ctx context.Context, definition *Query, catalog Catalog) (*View, error) {
	v := newView(definition, catalog)
	var err error
	if !v.whole && v.grouped {
		err = v.findSummedTypes(ctx, definition.db)
	}
	if err == nil && !v.whole {
		if err = v.store(ctx, definition.db, v.divide()); err == nil && v.servesItself() {
			return v, nil
		}
	}
	if err != nil {
		return nil, err
	}
	v.whole = true
	return v, v.store(ctx, definition.db, v.block.node)
}

// DraftView is NewView without asking DuckDB for types, which takes long. What
// does not match the draft does not match the view; it is good for nothing else.
func DraftView(definition *Query, catalog Catalog) *View {
	v := newView(definition, catalog)
	if !v.whole {
		v.divide()
		v.whole = !v.servesItself()
	}
	return v
}

func newView(definition *Query, catalog Catalog) *View {
	q := definition.Clone()
	q.Analyze(catalog)
	b := blockOf(q.root)
	return &View{block: b, labels: labelled(nil).with(b.relations), spelling: spelling(q.root), whole: !b.divisible(), grouped: b.aggregates()}
}

func (v *View) servesItself() bool {
	rebuilt, _ := v.rebuild(v.block)
	return rebuilt != nil
}

func (b *block) divisible() bool {
	if b.from == nil || b.outputs == nil || b.vague() || len(b.list("group_sets")) > 1 || modifier(b.node, "LIMIT") != nil || modifier(b.node, "DISTINCT") != nil {
		return false
	}
	return (b.child("having") == nil || len(b.groups()) > 0) && !some(b.all(), ofClass("COLLATE")) &&
		(b.aggregates() || !some(b.afterGrouping().own(), ofClass("WINDOW")))
}

// spelt returns a copy of an expression with the select list's aliases replaced by what they stand for.
func spelt(n node) node {
	if b := bindingOf(n); b != nil && b.item != nil {
		return spelt(b.item)
	}
	if n.isQuery() {
		return n.clone()
	}
	return mapChildren(n, spelt)
}

// mapChildren returns a copy of n with each child changed, and with no alias or note.
func mapChildren(n node, change func(node) node) node {
	changed := node{}
	for key, member := range n {
		if key != note && key != "alias" {
			changed[key] = mapNodes(member, change)
		}
	}
	return changed
}

// selecting returns the view's FROM and WHERE with another select list.
func (v *View) selecting(items []node) node {
	query := selectFrom(v.block.child("from_table"), items...)
	query["cte_map"] = v.block.node["cte_map"]
	if where := v.block.child("where_clause"); where != nil {
		query["where_clause"] = spelt(where)
	}
	return query
}

// divide finds the keys and parts, and returns the query that computes them.
func (v *View) divide() node {
	b := v.block
	v.keys, v.parts = map[string]int{}, map[string]int{}
	var items []node
	add := func(into map[string]int, n node) {
		form := v.labels.expression(n)
		if _, has := into[form]; !has && understood(form) {
			into[form], items = len(items), append(items, spelt(n))
		}
	}
	if !v.grouped {
		for _, o := range b.outputs {
			add(v.keys, o.expression)
		}
		return v.selecting(append(items, integer(1))) // which has a column even if it has no key
	}
	for _, key := range b.groups() {
		add(v.keys, key)
	}
	var numbers, positions []any
	for i := range items {
		numbers, positions = append(numbers, integer(i+1)), append(positions, i)
	}
	add(v.parts, call("count_star"))
	for _, n := range v.aggregates() {
		if argument, state := v.averaged(v.labels, n); state != nil {
			add(v.parts, recalled(n, "sum", argument))
			add(v.parts, recalled(n, "count", argument))
		} else {
			add(v.parts, n)
		}
	}
	query := v.selecting(items)
	if numbers != nil {
		query["group_expressions"], query["group_sets"] = numbers, []any{positions}
	}
	if having := b.child("having"); having != nil {
		query["having"] = spelt(having)
	}
	return query
}

func (v *View) aggregates() []node {
	return slices.DeleteFunc(slices.Collect(v.block.afterGrouping().own()), func(n node) bool { return !isAggregate(n) })
}

func (v *View) findSummedTypes(ctx context.Context, db *duck.DB) error {
	var arguments, items []node
	for _, n := range v.aggregates() {
		if (n.function() == "sum" || isAverage(n)) && len(n.arguments()) == 1 {
			arguments, items = append(arguments, n.arguments()[0]), append(items, spelt(n.arguments()[0]))
		}
	}
	if v.summed = map[string]string{}; items == nil {
		return nil
	}
	text, err := printQuery(ctx, db, v.selecting(items))
	if err != nil {
		return err
	}
	columns, err := db.Describe(ctx, text)
	for i := range min(len(columns), len(arguments)) {
		v.summed[v.labels.expression(arguments[i])] = columns[i].SQL
	}
	return err
}

func isAverage(n node) bool { return n.function() == "avg" || n.function() == "mean" }

// An averageState is how DuckDB keeps an average: for which type, and with what type of total.
type averageState struct{ of, total string }

// averaged returns the argument of an average that can be made from a sum and a count.
func (v *View) averaged(l *labels, n node) (argument node, state *averageState) {
	if !isAverage(n) || n.flag("distinct") || len(n.arguments()) != 1 {
		return nil, nil
	}
	argument = n.arguments()[0]
	var precision int
	switch of := v.summed[l.expression(argument)]; {
	case v.summed == nil || of == "FLOAT" || of == "DOUBLE":
		state = &averageState{"DOUBLE", "DOUBLE"}
	case of == "TINYINT" || of == "UTINYINT" || of == "SMALLINT":
		state = &averageState{"SMALLINT", "BIGINT"}
	case slices.Contains([]string{"INTEGER", "BIGINT", "HUGEINT", "USMALLINT", "UINTEGER", "UBIGINT"}, of):
		state = &averageState{"HUGEINT", "HUGEINT"}
	case strings.HasPrefix(of, "DECIMAL("):
		state = &averageState{of, "HUGEINT"}
		if _, err := fmt.Sscanf(of, "DECIMAL(%d,", &precision); err == nil && precision <= 4 {
			state.total = "BIGINT"
		}
	}
	return argument, state
}

// StoredName returns the name of a stored column.
func StoredName(column int) string { return fmt.Sprint("#", column) }

func (v *View) store(ctx context.Context, db *duck.DB, query node) (err error) {
	if v.Stored, err = printQuery(ctx, db, query); err == nil {
		v.Columns, err = db.Describe(ctx, v.Stored)
	}
	return err
}
