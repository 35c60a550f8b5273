//go:build cgo

package syntax

import (
	"maps"
	"strconv"
)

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

func operator(kind string, operands ...node) node {
	return node{"class": "OPERATOR", "type": kind, "children": listOf(operands...)}
}

func cast(n node, typeName string) node {
	return node{"class": "CAST", "type": "OPERATOR_CAST", "child": n, "type_expr": node{
		"class": "TYPE", "type": "TYPE", "type_name": typeName, "children": []any{}, "qualified_name": node{"path": listOf(typeName)},
	}}
}
