//go:build cgo

package syntax

import (
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

func TestListsOfFunctionsAreDuckDBs(t *testing.T) {
	db, err := duck.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	catalog, err := db.All(t.Context(), `
		SELECT DISTINCT function_name, function_type, stability, regexp_extract_all(lower(macro_definition), '(\w+)"?\(', 1)
		FROM duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'macro')`)
	if err != nil || len(catalog.Rows) < 500 {
		t.Fatalf("%d functions, %v", len(catalog.Rows), err)
	}
	for _, row := range catalog.Rows {
		name, kind, stability := row[0].String(), row[1].String(), row[2].String()
		unsteady, aggregate := stability != "" && stability != "CONSISTENT", kind == "aggregate"
		for called := range row[3].Elements {
			unsteady = unsteady || volatile[called.String()] || clocks[called.String()]
			aggregate = aggregate || aggregates[called.String()] && !strings.HasPrefix(name, "pg_") && !withSubquery[name]
		}
		if unsteady && !volatile[name] && (!clocks[name] || stability == "VOLATILE") || aggregate && !aggregates[name] {
			t.Errorf("%s (%s, %s) is not listed", name, kind, stability)
		}
	}
}

// withSubquery are the macros whose aggregate is a subquery's.
var withSubquery = setOf("array_to_string array_to_string_comma_default")

func TestSplit(t *testing.T) {
	for script, want := range map[string][]string{
		"":                                  nil,
		"a;;b -- c;\n;":                     {"a", "b"},
		`a ';''' ";"""; b`:                  {`a ';''' ";"""`, "b"},
		`a e'\';'; b '\'; c`:                {`a e'\';'`, `b '\'`, "c"},
		"a $$;$$ $t$$$;$t$ x$y$; $1;$2":     {"a $$;$$ $t$$$;$t$ x$y$", "$1", "$2"},
		"\ufeff/* ; /* ; */ ; */ a /*;*/ b": {"a /*;*/ b"},
		"a; /* unclosed; b":                 {"a", "/* unclosed; b"},
	} {
		if got := Split(script); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

func TestCommandOf(t *testing.T) {
	for statement, want := range map[string]Command{
		`create /**/ Materialized VIEW "a""b" as(select 1)`:             {Verb: CreateView, Name: `a"b`, Query: "(select 1)"},
		"CREATE OR REPLACE MATERIALIZED VIEW IF NOT EXISTS v AS FROM t": {Verb: CreateView, Name: "v", Query: "FROM t", Replace: true, Lenient: true},
		"copy (select (')')) to 'a'":                                    {Verb: Copy, Before: "copy (", Query: "select (')')", After: ") to 'a'"},
		"create or replace temp table x(a) as from t":                   {Verb: Store, Before: "create or replace temp table x(a) as ", Query: "from t"},
		"insert into x (a) by name select 1":                            {Verb: Store, Before: "insert into x (a) by name ", Query: "select 1"},
		"create table x (a int as (1))":                                 {},
		"refresh materialized view v":                                   {Verb: RefreshView, Name: "v"},
		"drop materialized view if exists v":                            {Verb: DropView, Name: "v", Lenient: true},
		"force install x":                                               {Verb: Install},
		"update extensions set a = 1":                                   {},
		"create view v as select 1":                                     {Verb: CreatePlainView, Before: "create view v as ", Query: "select 1"},
	} {
		if got, err := CommandOf(statement); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", statement, got, err)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(`create materialized view "v" as select e'\'', $a$;$a$; /* x */ drop materialized view v -- y`)
	f.Add("$")
	f.Fuzz(func(t *testing.T, script string) {
		for _, statement := range Split(script) {
			if again := Split(statement); len(again) != 1 || again[0] != statement {
				t.Fatalf("%q is split again into %q", statement, again)
			}
			if c, err := CommandOf(statement); err == nil && !strings.HasSuffix(statement, c.Query+c.After) {
				t.Fatalf("%q has the query %q", statement, c.Query)
			}
		}
	})
}
