//go:build cgo

package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/cli"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

func TestCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("CHUNKDEX_INDEX", "")
	for name, content := range map[string]string{"t/a.csv": "id,n\n007,1\n008,2\n", "u/a.csv": "a,b\n1,2\n", "u/b.parquet": "PAR1\x15\x00\x15\x00\x00\x00 cut short"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	ds, err := chunkdex.Open(t.Context(), "t", &chunkdex.Options{Index: "apart"})
	if err != nil {
		t.Fatal(err)
	}
	defer ds.Close()
	if _, err := ds.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		query, flags   string
		code           int
		stdout, stderr string
	}{
		{"FROM t WHERE n = 1", "", 0, `{"id":"007","n":1}` + "\n", ""},
		{"-- a comment\nFROM t WHERE n = 9", "--format csv", 0, "id,n\n", ""},
		{"SELECT 1 AS a; SELECT 2 AS b", "", 0, "{\"a\":1}\n{\"b\":2}\n", ""},
		{"-", "", 0, `{"piped":2}`, ""},
		{`SELECT '"ann"'::JSON AS j`, "--format csv", 0, "j\nann\n", ""},
		{"FROM t WHERE id = '008'", "--explain --index apart", 0, "key:id: used", ""},
		{"FROM t WHERE id = '008'", "--explain --index T=apart --table u=u", 0, "key:id: used", ""},
		{"FROM t", "--index apart --table u=u", 2, "", "write --index NAME=URL"},
		{"FROM t", "--table T=u", 2, "", "two tables"},
		{"FROM t", "--table u", 2, "", "NAME=DATA"},
		{"FROM u", "--table u=missing", 2, "", "missing"},
		{"FROM t", "--format xml", 2, "", "xml"},
		{"FROM t; FROM t", "--format parquet", 2, "PAR1", "one result"},
		{"SELECT nope FROM t", "", 2, "", "nope"},
		{"FROM u", "--table u=u", 3, `{"a":1,"b":2}`, "u/b.parquet"},
	} {
		var stdout, stderr bytes.Buffer
		code := run(t.Context(), append([]string{c.query, "--table", "t=t"}, strings.Fields(c.flags)...), strings.NewReader("SELECT count(*) AS piped FROM t"), &stdout, &stderr)
		holds := func(got *bytes.Buffer, want string) bool {
			return strings.Contains(got.String(), want) && (want != "" || got.Len() == 0)
		}
		if code != c.code || !holds(&stdout, c.stdout) || !holds(&stderr, c.stderr) {
			t.Errorf("%s %s: exit %d\n%s\n%s", c.query, c.flags, code, &stdout, &stderr)
		}
	}
}

// TestLocateFeedsDuckDB runs the recipe in docs/sql.md.
func TestLocateFeedsDuckDB(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("CHUNKDEX_INDEX", "")
	db, err := duck.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.Exec(t.Context(), "COPY (SELECT 'r' || i AS request_id, i % 4 AS p FROM range(99) t(i)) TO 'my logs' (FORMAT parquet, PARTITION_BY p)"); err != nil {
		t.Fatal(err)
	}
	files, err := os.Create("files.txt")
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	created := cli.Main([]string{"create", "my logs", "--key", "request_id"})
	os.Stdout = files
	if located := cli.Main([]string{"locate", "my logs", "r42", "--files"}); created != 0 || located != 0 {
		t.Fatalf("exit codes %d and %d", created, located)
	}
	result, err := db.All(t.Context(), `
		SET VARIABLE files = (SELECT list(url_decode(uri)) FROM read_csv('files.txt', names = ['uri'], header = false, delim = '\t'));
		SELECT count(*) FILTER (request_id = 'r42'), count(DISTINCT filename) FROM read_parquet(getvariable('files'))`)
	if err != nil || result.Rows[0][0].Int() != 1 || result.Rows[0][1].Int() != 1 {
		t.Fatalf("got %v, %v", result.Rows, err)
	}
}
