//go:build cgo

package syntax

import (
	"fmt"
	"slices"
	"strings"
)

// These lists are written out because asking DuckDB takes longer than most
// queries. A test compares them with its catalog.
var (
	// aggregates include the macros that hide one.
	aggregates = setOf(`any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null
		arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg bit_and bit_or bit_xor
		bitstring_agg bool_and bool_or combine_aggr corr count count_if count_star countif covar_pop covar_samp
		decimal_average entropy favg first fsum geomean geometric_mean group_concat histogram histogram_exact
		json_group_array json_group_object json_group_structure kahan_sum kurtosis kurtosis_pop last list listagg lttb mad
		max max_by mean median min min_by mode product quantile quantile_cont quantile_disc regr_avgx regr_avgy regr_count
		regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy reservoir_quantile sem skewness stddev stddev_pop
		stddev_samp string_agg sum sum_no_overflow sumkahan var_pop var_samp variance variant_group_array
		variant_group_object wavg weighted_avg`)

	// volatile functions may give another result at each call, or with each connection or database, or fail on purpose.
	volatile = setOf(`assert_true current_catalog current_connection_id current_database current_query current_query_id
		current_schema current_schemas current_setting current_transaction_id currval error gen_random_uuid getvariable
		in_search_path json_group_object nextval random setseed setval sleep_ms pg_sleep stats txid_current uuid uuidv4
		uuidv7 vector_type write_log`)

	// clocks give one result throughout a transaction.
	clocks = setOf(`ago current_date current_localtime current_localtimestamp current_time current_timestamp
		get_current_time get_current_timestamp localtime localtimestamp now pg_conf_load_time pg_postmaster_start_time
		today transaction_timestamp`)

	// orderly functions depend on the order in which rows arrive, unless they are given one.
	orderly = setOf(`any_value approx_quantile approx_top_k arbitrary array_agg first first_value group_concat
		json_group_array json_group_object lag last last_value lead list listagg mode nth_value ntile reservoir_quantile
		row_number string_agg variant_group_array variant_group_object`)

	// generators are the table functions that read nothing but their arguments.
	generators = setOf(`unnest range generate_series json_each json_tree`)

	// readers are the table functions that are given the name of a table, or a query, as an argument.
	readers = setOf(`histogram histogram_values query query_table`)

	// multipliers change the number of rows or columns.
	multipliers = setOf(`unnest unlist generate_subscripts regexp_split_to_table`)
)

func setOf(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

func (n node) function() string { return fold(n.text("function_name")) }

func isAggregate(n node) bool { return n.is("FUNCTION") && aggregates[n.function()] }

func isVolatile(n node) bool { return volatile[n.function()] }

// isMethod reports a call such as x.lower(), whose first argument the tree hides.
func isMethod(n node) bool {
	return n.text("function_name") != "" && (n.text("catalog") != "" || n.text("schema") != "" && n.text("schema") != "main")
}

// readsNames reports a call such as struct_pack(a), whose result holds its arguments' names.
func readsNames(n node) bool {
	function := n.function()
	return (function == "alias" || function == "union_value" || function == "struct_pack" || function == "struct_insert" || function == "struct_update") &&
		slices.ContainsFunc(n.nodes("arguments"), func(argument node) bool { return argument.text("name") == "" })
}

func readsClock(n node) bool {
	if names := n.texts("column_names"); n.is("COLUMN_REF") {
		return len(names) == 1 && clocks[fold(names[0])] && bindingOf(n) == nil
	}
	return clocks[n.function()] || n.function() == "age" && len(n.arguments()) == 1
}

func modifier(query node, kind string) node {
	for _, m := range query.nodes("modifiers") {
		if strings.HasPrefix(m.text("type"), kind) {
			return m
		}
	}
	return nil
}

// whyUnsteady returns why a node may give another result on the same files, or "".
func whyUnsteady(n node) string {
	ordered := len(n.child("order_bys").list("orders"))+len(n.list("orders"))+len(n.list("arg_orders")) > 0
	switch kind := n.text("type"); {
	case isVolatile(n) || readsClock(n):
		return fmt.Sprintf("%s is not deterministic", n.function()+strings.Join(n.texts("column_names"), "."))
	case orderly[n.function()] && !ordered:
		return fmt.Sprintf("%s without ORDER BY is not deterministic", n.function())
	case n.is("WINDOW") && !ordered && strings.Contains(n.text("start")+n.text("end"), "ROWS"):
		return "a frame of ROWS without ORDER BY is not deterministic"
	case n.child("sample") != nil:
		return "a sample is not deterministic"
	case n.text("ref_type") == "POSITIONAL":
		return "a positional join is not deterministic"
	case kind == "TABLE_FUNCTION" && !generators[n.child("function").function()], kind == "SHOW_REF":
		return "it reads something other than its tables, so a change could not be noticed"
	case n.isQuery() && some(node{"items": n["select_list"]}.own(), ofClass("COLLATE")):
		return "a collation in its select list would be lost in storing it"
	case !n.isQuery() || modifier(n, "ORDER") != nil:
	case modifier(n, "LIMIT") != nil:
		return "LIMIT without ORDER BY is not deterministic"
	case len(modifier(n, "DISTINCT").list("distinct_on_targets")) > 0:
		return "DISTINCT ON without ORDER BY is not deterministic"
	}
	return ""
}
