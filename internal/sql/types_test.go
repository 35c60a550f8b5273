//go:build cgo

package sql

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

func TestTypedFilesReadAsDuckDBReadsThem(t *testing.T) {
	l := newLake(t)
	columns := strings.Split(`i % 2 = 0; (i % 200 - 100)::TINYINT; -i::SMALLINT; (i % 256)::UTINYINT; (4294967295 - i)::UINTEGER;
		(18446744073709551615 - i)::UBIGINT; (i / 7)::FLOAT; if(i = 3, 'nan'::DOUBLE, i / 7); (i / 100 - 20)::DECIMAL(4, 2); (i / 3)::DECIMAL(18, 3);
		(-i * 10000000000000000000000.125)::DECIMAL(38, 3); repeat('é', i % 9); 'long and repeated ' || i % 3; repeat('x', 600) || i; encode('b' || i);
		md5(i::VARCHAR)::UUID; DATE '1960-01-01' + i::INTEGER; TIME '01:02:03.456' + INTERVAL (i) SECOND; make_timestamp(-i * 1000001);
		make_timestamp(i * 1000)::TIMESTAMP_MS; make_timestamp_ns(i * 1001); make_timestamp(i)::TIMESTAMPTZ; json_object('k', i)::VARCHAR;
		[repeat('y', 13) || j FOR j IN range(i % 40)]; [[i, NULL], NULL, []]; {'a': i, 'b': [{'c': nullif(i % 3, 1)}, NULL]}; MAP {'k' || i: [i / 2]}`, ";")
	for i, column := range columns {
		columns[i] = fmt.Sprintf("CASE WHEN i %% 11 <> %d THEN %s END AS c%d", i%12, column, i)
	}
	l.parquet("t/a.parquet", "SELECT i, "+strings.Join(columns, ", ")+" FROM range(2600) t(i)")
	l.agree("FROM t", l.session(Options{}))
	l.index("t", chunkdex.Definition{ChunkRows: 700})
	s := l.session(Options{})
	// As text too, so that a slip in writing vectors is not undone by the same slip in reading them.
	l.agree("SELECT COLUMNS(*)::VARCHAR FROM t WHERE i % 7 = 0", s)
	for i := range 22 {
		literal := must(l.plain.All(t.Context(), fmt.Sprintf("SELECT max(c%d)::VARCHAR, typeof(max(c%[1]d)) FROM t WHERE i IN (1201, 1202)", i))).Rows[0]
		query := fmt.Sprintf("SELECT count(*), sum(i) FROM t WHERE c%d %s %s::%s", i, []string{"=", "<=", ">="}[i%3], duck.Text(literal[0].String()), literal[1])
		l.agree(query, s)
		if i != 11 { // a range of text that is not ASCII
			says(t, l.explain(s, query), "filter:")
		}
	}
	l.agree("SELECT i FROM t WHERE c25.a = 9 OR c25.a IS NULL", s)
	says(t, l.explain(s, "SELECT i FROM t WHERE t.c25.a = 9"), "filter: c25.a = 9", "reads 1 of 4 chunks")
}

func TestFilesThatDiffer(t *testing.T) {
	l := newLake(t)
	l.parquet("t/1.parquet", "SELECT 1::TINYINT AS n, 1.5 AS d, 7 AS f, DATE '2024-01-01' AS ts, {'a': 1} AS s, 1 AS mixed, 1 AS ID")
	l.parquet("t/2.parquet", "SELECT 'x' AS extra, 3000000000 AS n, 100.25 AS d, 0.1::FLOAT AS f, TIMESTAMP '2024-01-01 12:00' AS ts, {'b': 'z', 'a': 2.5} AS s, 'one' AS mixed, 2 AS id")
	l.write("t/3.csv", "n,id\n5,3\n")
	for stage := range 2 {
		s := l.session(Options{})
		says(t, l.rows(s, "SELECT string_agg(column_name || ' ' || column_type, '; ') FROM (DESCRIBE t)"),
			"n BIGINT; d DECIMAL(5,2); f DOUBLE; ts TIMESTAMP; s STRUCT(b VARCHAR, a DECIMAL(11,1)); mixed VARCHAR; ID BIGINT; extra VARCHAR")
		for where, want := range map[string]string{
			"id = 1": `[1,1.50,7,"2024-01-01T00:00:00Z",{"b":null,"a":1.0},"1",1,null]`, "id = 3": "[5,null,null,null,null,null,3,null]",
			"mixed = '1'": "[1,1.50,", "f = 0.1::FLOAT": "[3000000000,", "ts = DATE '2024-01-01'": "[1,1.50,", "d IS NULL": "[5,",
		} {
			if got := l.rows(s, "FROM t WHERE "+where); !strings.HasPrefix(got, want) || strings.Contains(got, "] [") {
				t.Errorf("stage %d, %s: got %s, want %s", stage, where, got, want)
			}
		}
		l.index("t", chunkdex.Definition{})
	}
}

func TestTextIsTypedFromAllItsCells(t *testing.T) {
	l := newLake(t)
	rows := strings.Repeat("1,1,1,2024-01-01,true,\n", 3000)
	l.write("t/year=2024/a.csv", "code,late,n,day,flag,empty\n"+rows+"007,x,2,2024-01-02,false,\n")
	l.write("t/year=2025/b.csv", "code,late,n,day,flag,empty\n7,2,9007199254740993.0,2024-01-03 00:00:00.0000004,true,\n")
	l.write("j/a.jsonl", `{"id":"12","n":1,"o":{"k":"v"},"any":1,"at":"2024-01-01T01:00:00+01:00"}`+"\n"+`{"id":"13","N":2,"n":3,"o":[1],"any":true}`+"\n")
	types := func(table string) string {
		return l.rows(l.session(Options{}), "SELECT string_agg(column_name || ' ' || column_type, '; ') FROM (DESCRIBE "+table+")")
	}
	for range 2 {
		says(t, types("t"), "code VARCHAR; late VARCHAR; n DOUBLE; day TIMESTAMP; flag BOOLEAN; empty VARCHAR; year BIGINT")
		says(t, types("j"), "id VARCHAR; n BIGINT; o JSON; any VARCHAR; at TIMESTAMP; N_1 BIGINT")
		s := l.session(Options{})
		for query, want := range map[string]string{
			"t WHERE code = '7'": "[1]", "t WHERE code::INTEGER = 7": "[2]", "t WHERE n = 9007199254740992": "[1]", "t WHERE NOT flag": "[1]",
			"t WHERE day = '2024-01-03'": "[1]", "t WHERE day <= DATE '2024-01-03'": "[3002]", "t WHERE year = 2025": "[1]", "t WHERE empty IS NULL": "[3002]",
			"j WHERE o->>'k' = 'v'": "[1]", `j WHERE "any" = 'true'`: "[1]", `j WHERE "at" = '2024-01-01'`: "[1]", "j WHERE n = 3 AND N_1 = 2": "[1]", "j WHERE N_1 IS NULL": "[1]",
		} {
			if got := l.rows(s, "SELECT count(*) FROM "+query); got != want {
				t.Errorf("%s: got %s, want %s", query, got, want)
			}
		}
		l.index("t", chunkdex.Definition{Keys: []string{"code", "n"}, ChunkBytes: 10_000})
		l.index("j", chunkdex.Definition{Keys: []string{"o.k"}})
	}
	says(t, l.explain(l.session(Options{}), "FROM j WHERE o->>'$.k' = 'w'"), "key:o.k: used", "reads 0 of 1 chunks")

	// The cells of a file that has gone no longer count, before a refresh or after.
	check(t, os.Remove(l.path("t/year=2024/a.csv")))
	for range 2 {
		says(t, types("t"), "code BIGINT; late BIGINT")
		must(l.dataset("t").Refresh(t.Context(), nil))
	}
	must(l.dataset("t").Delete(t.Context(), "zones"))
	says(t, types("t"), "code BIGINT; late BIGINT")
}

func TestColumnsBeyondTheZoneMapsAreTyped(t *testing.T) {
	l := newLake(t)
	var header []string
	for i := range 600 {
		header = append(header, fmt.Sprint("c", i))
	}
	l.write("t/a.csv", strings.Join(header, ",")+"\n"+strings.Repeat("1,", 599)+"2\n")
	l.index("t", chunkdex.Definition{})
	says(t, l.rows(l.session(Options{}), "SELECT typeof(c599), c599 FROM t WHERE c599 = 2"), `["BIGINT",2]`)
}

func TestTextThatIsNotUTF8AndDistantTimes(t *testing.T) {
	type row struct {
		S  string
		At deprecated.Int96
	}
	l := newLake(t)
	const lastDay = 5_373_484 // 9999-12-31, by its Julian number
	check(t, parquet.WriteFile(l.path("t/a.parquet"), []row{{"a\x80", deprecated.Int96{0, 0, lastDay}}}))
	var notices string
	s := l.session(Options{Notice: func(text string) { notices += text }})
	says(t, l.rows(s, "FROM t WHERE s > 'aé' AND s = 'a\uFFFD'"), `["a`+"\uFFFD"+`","9999-12-31T00:00:00Z"]`)
	says(t, notices, "read in microseconds")

	const latest = `SELECT max("At") FROM t`
	l.index("t", chunkdex.Definition{})
	l.exec("CREATE MATERIALIZED VIEW v AS " + latest)
	says(t, l.rows(l.session(Options{}), latest), "9999-12-31T00:00:00Z")
	says(t, l.explain(l.session(Options{}), latest), "view v: used")
}
