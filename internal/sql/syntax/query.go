//go:build cgo

package syntax

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Query is one SELECT statement. Rewriting changes it.
type Query struct {
	db   *duck.DB
	root node
}

// ErrNotQuery means that a text is not one SELECT statement that DuckDB gives a tree for.
var ErrNotQuery = errors.New("it is not one SELECT statement")

// Parse returns the tree of a query.
func Parse(ctx context.Context, db *duck.DB, text string) (*Query, error) {
	result, err := db.All(ctx, "SELECT json_serialize_sql("+duck.Text(text)+") AS tree")
	if err != nil {
		return nil, errors.Join(ErrNotQuery, err)
	}
	var tree node
	decoder := json.NewDecoder(strings.NewReader(string(result.Rows[0][0].Bytes())))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil {
		return nil, ErrNotQuery // too deep
	}
	statements := tree.clone().nodes("statements")
	if len(statements) != 1 || len(statements[0].list("named_param_map")) > 0 {
		return nil, ErrNotQuery
	}
	return &Query{db, statements[0].child("node")}, nil
}

// Clone returns a query that can be rewritten apart from q.
func (q *Query) Clone() *Query { return &Query{q.db, q.root.clone()} }

// SQL prints the query.
func (q *Query) SQL(ctx context.Context) (string, error) { return printQuery(ctx, q.db, q.root) }

func printQuery(ctx context.Context, db *duck.DB, query node) (string, error) {
	texts, err := printQueries(ctx, db, query)
	if err != nil {
		return "", err
	}
	return texts[0].String(), nil
}

func printQueries(ctx context.Context, db *duck.DB, queries ...node) ([]value.Value, error) {
	var calls []string
	for i, query := range queries {
		tree, err := json.Marshal(node{"error": false, "statements": listOf(statementOf(query.clone()))})
		if err != nil {
			return nil, err
		}
		calls = append(calls, fmt.Sprintf("json_deserialize_sql(%s) AS q%d", duck.Text(string(tree)), i))
	}
	result, err := db.All(ctx, "SELECT "+strings.Join(calls, ", "))
	if err != nil {
		return nil, err
	}
	return result.Rows[0], nil
}

// Faithful reports whether the query, once printed, is read as the same tree.
func (q *Query) Faithful(ctx context.Context) bool {
	text, err := q.SQL(ctx)
	if err != nil {
		return false
	}
	again, err := Parse(ctx, q.db, text)
	return err == nil && spelling(again.root) == spelling(q.root)
}

// spelling is equal for trees that differ in nothing that has a meaning.
func spelling(n node) string {
	n = n.clone()
	for inner := range n.all() {
		if inner.is("TYPE") {
			inner["type_name"] = strings.ToUpper(inner.text("type_name"))
			delete(inner, "qualified_name")
		}
		delete(inner, "is_implicit")
		delete(inner, "is_operator") // LIKE with ESCAPE is printed as a call
		// VALUES is printed inside a subquery that it did not have.
		if values := inner.child("subquery").child("node").child("from_table"); values.text("type") == "EXPRESSION_LIST" && wrapsValues(inner, values) {
			inner.become(values)
		}
	}
	text, _ := json.Marshal(n) // it was read from JSON
	return string(text)
}

func wrapsValues(derived, values node) bool {
	query := derived.child("subquery").child("node")
	items := query.nodes("select_list")
	return derived.text("type") == "SUBQUERY" && derived.text("alias") == values.text("alias") && derived.child("sample") == nil &&
		len(derived.list("column_name_alias")) == 0 && len(items) == 1 && isPlainStar(items[0]) && query.child("where_clause") == nil && len(query.list("modifiers")) == 0
}

// Names returns the names that the query selects from, and those that it defines.
// complete is false if it may also reach tables in other ways, as SHOW TABLES does.
func (q *Query) Names() (names, defined []string, complete bool) {
	complete = true
	for n := range q.root.all() {
		for _, entry := range n.child("cte_map").nodes("map") {
			defined = append(defined, entry.text("key"))
		}
		switch n.text("type") {
		case "BASE_TABLE":
			name, ours := tableName(n)
			names = append(names, name)
			complete = complete && ours
		case "TABLE_FUNCTION":
			complete = complete && generators[n.child("function").function()]
		case "SHOW_REF":
			complete = complete && n.child("query") != nil
		}
	}
	return names, defined, complete
}

// tableName reports whether a reference is to the schema that holds our tables.
func tableName(table node) (name string, ours bool) {
	qualifier := fold(table.text("catalog_name") + "." + table.text("schema_name"))
	return table.text("table_name"), slices.Contains([]string{".", ".main", ".memory", "memory.main"}, qualifier)
}

// Redirect makes the scan read the source with the given number.
func (s *Scan) Redirect(source int) {
	r := s.relation
	function := scanOf(source, r.alias)
	function["sample"], function["column_name_alias"] = r.node["sample"], r.node["column_name_alias"]
	r.become(function)
}

// PinNames gives aliases to the select lists' items, whose made-up names are their
// text and would change with it. Without all, only inner ones that hold a subquery get one.
func (q *Query) PinNames(ctx context.Context, all bool) error {
	var items, queries []node
	for query := range q.root.all() {
		for _, item := range query.nodes("select_list") {
			if !all && same(query, q.root) || item.text("alias") != "" || item.is("COLUMN_REF") || item.is("CONSTANT") || item.is("POSITIONAL_REFERENCE") ||
				some(item.own(), func(n node) bool { return n.is("STAR") || multipliers[n.function()] }) || !all && !some(item.own(), ofClass("SUBQUERY")) {
				continue
			}
			items, queries = append(items, item), append(queries, selectFrom(nil, item))
		}
	}
	if items == nil {
		return nil
	}
	texts, err := printQueries(ctx, q.db, queries...)
	for i, text := range texts {
		items[i]["alias"] = strings.TrimPrefix(text.String(), "SELECT ")
	}
	return err
}

// Retarget makes each table of the query that the catalog knows go by the name
// that the catalog gives it, in a form that no common table expression can hide.
func (q *Query) Retarget(catalog Catalog) {
	for _, s := range q.Analyze(catalog).Scans {
		if s.Table.Hidden == 0 {
			s.relation.retarget("main")
		}
	}
}

func (r *relation) retarget(schema string) {
	n, name := r.node, r.scan.Table.Name
	n["alias"], n["catalog_name"], n["schema_name"], n["table_name"] = r.alias, "memory", schema, name
	n["qualified_name"] = node{"path": listOf("memory", schema, name)}
}

// Inline puts a view's definition wherever the query selects from its name.
func (q *Query) Inline(name string, definition *Query) {
	view := &Table{Name: name}
	for _, s := range q.Analyze(func(other string) *Table {
		if SameName(name, other) {
			return view
		}
		return nil
	}).Scans {
		r, derived := s.relation.node, derivedTable(definition.root.clone(), s.Alias)
		derived["sample"], derived["column_name_alias"] = r["sample"], r["column_name_alias"]
		r.become(derived)
	}
}
