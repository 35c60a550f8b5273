//go:build cgo

package syntax

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// A List is a query of one column that reads none of our tables, such as a file
// of ids. It can be run ahead of the statement that it was taken from.
type List struct {
	query node
	// Names are the tables, views and files that it selects from.
	Names []string
}

// Values runs the query, for no more than so many rows. It fails if the query
// depends on the rest of its statement.
func (l *List) Values(ctx context.Context, db *duck.DB, most int) (*duck.Table, error) {
	text, err := printQuery(ctx, db, l.query)
	if err != nil {
		return nil, err
	}
	return db.All(ctx, fmt.Sprintf("FROM (%s) LIMIT %d", text, most))
}

// An outsider is a reference that can only mean a column of one relation whose columns are unknown.
type outsider struct {
	relation *relation
	names    []string
}

// outsiderOf returns what an unresolved reference means if that relation has such a column, or nil.
func (s *scope) outsiderOf(names []string) (found *outsider) {
	if s == nil || s.block.obscure {
		return nil
	}
	for _, r := range s.relations {
		if len(names) == 2 && SameName(r.alias, names[0]) && r.columns == nil {
			return &outsider{r, names[1:]}
		}
	}
	for _, r := range s.relations {
		if len(names) > 1 || r.bind(names) != nil || r.columns == nil && found != nil {
			return nil
		}
		if r.columns == nil {
			found = &outsider{r, names}
		}
	}
	return found
}

// valuesOf returns all the values that a column reference can have, or nil.
func valuesOf(reference node) *List {
	column, _ := reference[note].(*outsider)
	if b := bindingOf(reference); b != nil && b.item == nil && !b.contested && len(b.members) == 0 {
		column = &outsider{b.relation, b.relation.columns[b.column : b.column+1]}
	}
	if column == nil {
		return nil
	}
	return standalone(selectFrom(column.relation.node, columnRef(column.names...)))
}

// mostInlined bounds the copies of common table expressions in one List.
const mostInlined = 16

// standalone returns a query with the common table expressions that it reads
// spelt out, or nil if it reads our tables or could give other values next time.
func standalone(query node) *List {
	list, inlined, fit := &List{}, 0, true
	var copyOf func(node) node
	copyOf = func(n node) node {
		r, _ := n[note].(*relation)
		switch function := n.child("function").function(); {
		case !fit:
			return nil
		case n.text("type") == "TABLE_FUNCTION":
			fit = (generators[function] || strings.HasPrefix(function, "read_") || function == "parquet_scan") && n.child("sample") == nil
		case whyUnsteady(n) != "" || mayBreakTies(n) || n.is("COLLATE") || n.text("collation") != "" || isMethod(n) || n.text("type") == "RECURSIVE_CTE_NODE":
			fit = false
		case n.text("type") != "BASE_TABLE":
		case r != nil && r.inner != nil:
			inlined++
			fit = inlined <= mostInlined && !slices.Contains(r.columns, "") && (r.columns != nil || !r.renamed)
			derived := derivedTable(copyOf(r.inner.node), r.alias)
			derived["column_name_alias"] = listOf(r.columns...)
			return derived
		default:
			fit, list.Names = r != nil && r.foreign, append(list.Names, n.text("table_name"))
		}
		copied := mapChildren(n, copyOf)
		if alias, has := n["alias"]; has {
			copied["alias"] = alias
		}
		if n.isQuery() {
			copied["cte_map"] = node{"map": []any{}}
		}
		return copied
	}
	if list.query = copyOf(query); !fit {
		return nil
	}
	return list
}

var steadyAggregates = setOf("min max count count_star")

// mayBreakTies reports whether a node may choose among rows that are alike, and choose otherwise next time.
func mayBreakTies(n node) bool {
	return n.is("WINDOW") || isAggregate(n) && !steadyAggregates[n.function()] || n.isQuery() && (&block{node: n}).choosesRows()
}
