//go:build cgo

// Package tpch makes a TPC-H lake, its indexes and its queries, for the tests
// and the benchmark of SQL.
package tpch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// A Table is a folder of the lake, with the indexes that it is given.
type Table struct {
	Name string
	// date, if set, is the column by whose year its rows are put in files, and by which they are sorted.
	date string
	chunkdex.Definition
}

// Tables are laid out as a lake that grows by time is: orders and their lines
// by date, and the rest as generated.
var Tables = []Table{
	{"lineitem", "l_shipdate", chunkdex.Definition{
		Keys:       []string{"l_orderkey"},
		Statistics: []string{"l_orderkey", "l_partkey", "l_shipdate", "l_receiptdate", "l_quantity", "l_discount", "l_returnflag", "l_shipmode", "l_shipinstruct"},
		Covering: []chunkdex.CoveringIndex{
			{Name: "by_order", Columns: []string{"l_orderkey"}, Include: []string{"l_quantity"}},
			{Name: "by_part", Columns: []string{"l_partkey"}, Include: []string{"l_quantity", "l_extendedprice"}},
			{Name: "by_shipping", Columns: []string{"l_shipinstruct", "l_shipmode"}, Include: []string{"l_partkey", "l_quantity", "l_extendedprice", "l_discount"}},
		},
	}},
	{"orders", "o_orderdate", chunkdex.Definition{Keys: []string{"o_orderkey"}, Statistics: []string{"o_orderdate", "o_orderstatus"}}},
	{"customer", "", chunkdex.Definition{Keys: []string{"c_custkey"}, Statistics: []string{"c_mktsegment", "c_acctbal"}}},
	{"part", "", chunkdex.Definition{Keys: []string{"p_partkey"}, Statistics: []string{"p_brand", "p_container", "p_type", "p_size", "p_name"}}},
	{"partsupp", "", chunkdex.Definition{Keys: []string{"ps_partkey"}, Statistics: []string{"ps_partkey"}}},
	{"supplier", "", chunkdex.Definition{}},
	{"nation", "", chunkdex.Definition{Statistics: []string{"n_name"}}},
	{"region", "", chunkdex.Definition{Statistics: []string{"r_name"}}},
}

// Views are the summaries behind three reports, with no parameter of any query in them.
var Views = []string{`
CREATE MATERIALIZED VIEW daily_pricing AS
SELECT l_shipdate, l_returnflag, l_linestatus, avg(l_quantity), avg(l_extendedprice), avg(l_discount),
	sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), count(*)
FROM lineitem GROUP BY ALL`, `
CREATE MATERIALIZED VIEW local_sales AS
SELECT r_name, n_name, o_orderdate, sum(l_extendedprice * (1 - l_discount))
FROM lineitem JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey
	JOIN supplier ON s_suppkey = l_suppkey AND s_nationkey = c_nationkey
	JOIN nation ON n_nationkey = s_nationkey JOIN region ON r_regionkey = n_regionkey
GROUP BY ALL`, `
CREATE MATERIALIZED VIEW sole_delays AS
SELECT n_name, s_name, o_orderstatus, count(*)
FROM lineitem late JOIN orders ON o_orderkey = late.l_orderkey
	JOIN supplier ON s_suppkey = late.l_suppkey JOIN nation ON n_nationkey = s_nationkey
WHERE late.l_commitdate < late.l_receiptdate
	AND EXISTS (FROM lineitem other WHERE other.l_suppkey <> late.l_suppkey AND other.l_orderkey = late.l_orderkey)
	AND NOT EXISTS (FROM lineitem other WHERE other.l_suppkey <> late.l_suppkey AND other.l_orderkey = late.l_orderkey
		AND other.l_commitdate < other.l_receiptdate)
GROUP BY ALL`,
}

// Generate writes each table's Parquet files to a folder of its name in dir.
func Generate(ctx context.Context, dir string, scale float64) error {
	db, err := duck.Open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	script := fmt.Sprintf("CALL dbgen(sf = %g);", scale)
	for _, t := range Tables {
		if err := os.MkdirAll(filepath.Join(dir, t.Name), 0o755); err != nil {
			return err
		}
		file := func(name string) string { return duck.Text(filepath.Join(dir, t.Name, name+".parquet")) }
		if t.date == "" {
			script += fmt.Sprintf("COPY %s TO %s;", t.Name, file("all"))
			continue
		}
		for year := 1992; year <= 1998; year++ {
			script += fmt.Sprintf("COPY (FROM %s WHERE year(%s) = %d ORDER BY %[2]s, 1) TO %[4]s;", t.Name, t.date, year, file(fmt.Sprint(year)))
		}
	}
	return db.Exec(ctx, script)
}

// Index makes the indexes of the tables under root, a folder or a URL.
func Index(ctx context.Context, root string, chunkRows int64) error {
	for _, t := range Tables {
		ds, err := chunkdex.Open(ctx, root+"/"+t.Name, nil)
		if err != nil {
			return err
		}
		t.ChunkRows = chunkRows
		_, err = ds.Create(ctx, t.Definition, nil)
		if err = errors.Join(err, ds.Close()); err != nil {
			return fmt.Errorf("indexing %s: %w", t.Name, err)
		}
	}
	return nil
}

// Plain returns a DuckDB in which each table is its own Parquet reader over the files in dir.
func Plain(ctx context.Context, dir string) (*duck.DB, error) {
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	for _, t := range Tables {
		if err := db.Exec(ctx, fmt.Sprintf("CREATE VIEW %s AS FROM read_parquet(%s)", t.Name, duck.Text(filepath.Join(dir, t.Name, "*.parquet")))); err != nil {
			db.Close()
			return nil, err
		}
	}
	return db, nil
}
