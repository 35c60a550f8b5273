//go:build cgo

// Package syntax holds all that knows DuckDB's syntax tree, whose JSON changes
// between releases. It finds what a query asks of each table, and rewrites a
// query to read other scans and views. What it does not understand it leaves alone.
package syntax

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/internal/sql/duck"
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

// same reports whether two nodes are one.
func same(a, b node) bool { return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() }

func (n node) isQuery() bool { return n["cte_map"] != nil }

func (n node) arguments() (arguments []node) {
	for _, argument := range n.nodes("arguments") {
		arguments = append(arguments, argument.child("expression"))
	}
	return arguments
}

// children yields the nodes directly below n, in a fixed order.
func (n node) children(yield func(node) bool) {
	var each func(member any) bool
	each = func(member any) bool {
		switch member := member.(type) {
		case node:
			return yield(member)
		case []any:
			return !slices.ContainsFunc(member, func(item any) bool { return !each(item) })
		}
		return true
	}
	for _, key := range n.keys() {
		if !each(n[key]) {
			return
		}
	}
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

func ofClass(class string) func(node) bool { return func(n node) bool { return n.is(class) } }

// copyOf copies a part of a tree, without notes and places in the text.
func copyOf(member any) any {
	switch member := member.(type) {
	case map[string]any:
		return copyOf(node(member))
	case node:
		if member == nil {
			return nil
		}
		n := make(node, len(member))
		for key, inner := range member {
			if key != note && !strings.HasPrefix(key, "query_location") {
				n[key] = copyOf(inner)
			}
		}
		return n
	case []any:
		list := make([]any, len(member))
		for i, item := range member {
			list[i] = copyOf(item)
		}
		return list
	}
	return member
}

func (n node) clone() node {
	c, _ := copyOf(n).(node)
	return c
}

// become changes n in place, so that its parent need not be known.
func (n node) become(other node) {
	other = maps.Clone(other)
	clear(n)
	maps.Copy(n, other)
}

// A Query is one SELECT statement. Rewriting changes it.
type Query struct {
	db   *duck.DB
	root node
}

// ErrNotQuery means that a text is not one SELECT statement that DuckDB gives a tree for.
var ErrNotQuery = errors.New("it is not one SELECT statement")

// Parse returns the tree of a query.
func Parse(ctx context.Context, db *duck.DB, text string) (*Query, error) {
	result, err := db.All(ctx, "SELECT json_serialize_sql("+duck.Text(text)+")")
	if err != nil {
		return nil, errors.Join(ErrNotQuery, err)
	}
	var decoded any
	decoder := json.NewDecoder(strings.NewReader(string(result.Rows[0][0].Bytes())))
	decoder.UseNumber()
	if decoder.Decode(&decoded) != nil {
		return nil, ErrNotQuery // too deep
	}
	tree, _ := copyOf(decoded).(node)
	statements := tree.nodes("statements")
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
	tree, err := json.Marshal(node{"error": false, "statements": listOf(statementOf(query.clone()))})
	if err != nil {
		return "", err
	}
	result, err := db.All(ctx, "SELECT json_deserialize_sql("+duck.Text(string(tree))+")")
	if err != nil {
		return "", err
	}
	return result.Rows[0][0].String(), nil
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
	}
	text, _ := json.Marshal(n) // it was read from JSON
	return string(text)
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

// fold gives the form in which DuckDB compares names: only ASCII has a case.
func fold(name string) string {
	folded := []byte(name)
	for i, c := range folded {
		if c >= 'A' && c <= 'Z' {
			folded[i] = c + 'a' - 'A'
		}
	}
	return string(folded)
}

// SameName reports whether two names are one to DuckDB.
func SameName(a, b string) bool { return len(a) == len(b) && fold(a) == fold(b) }

func statementOf(query node) node { return node{"node": query, "named_param_map": []any{}} }

func selectFrom(from node, items ...node) node {
	if from == nil {
		from = node{"type": "EMPTY"}
	}
	return node{
		"type": "SELECT_NODE", "modifiers": []any{}, "cte_map": node{"map": []any{}}, "select_list": listOf(items...), "from_table": from,
		"group_expressions": []any{}, "group_sets": []any{}, "aggregate_handling": "STANDARD_HANDLING",
	}
}

func derivedTable(query node, alias string) node {
	return node{"type": "SUBQUERY", "alias": alias, "subquery": statementOf(query), "column_name_alias": []any{}}
}

func columnRef(names ...string) node {
	return node{"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": listOf(names...)}
}

func constant(kind, text string) node {
	return node{"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": node{"kind": kind, "text": text}}
}

func integer(n int) node { return constant("INTEGER", strconv.Itoa(n)) }

func call(name string, arguments ...node) node {
	list := []any{}
	for _, argument := range arguments {
		list = append(list, node{"name": "", "expression": argument})
	}
	return node{
		"class": "FUNCTION", "type": "FUNCTION", "function_name": name, "qualified_name": node{"path": listOf(name)},
		"order_bys": node{"type": "ORDER_MODIFIER", "orders": []any{}}, "arguments": list,
	}
}

func named(n node, alias string) node {
	n = maps.Clone(n)
	n["alias"] = alias
	return n
}

// allOf returns the conjunction of conditions, or nil if there are none.
func allOf(conditions []node) node {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return node{"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "children": listOf(conditions...)}
}

// terms splits a condition at each conjunction of one type.
func terms(condition node, conjunction string) (all []node) {
	if condition == nil {
		return nil
	}
	if condition.text("type") != conjunction {
		return []node{condition}
	}
	for _, child := range condition.nodes("children") {
		all = append(all, terms(child, conjunction)...)
	}
	return all
}

func conjuncts(condition node) []node { return terms(condition, "CONJUNCTION_AND") }
