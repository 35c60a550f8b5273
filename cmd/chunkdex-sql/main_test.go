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
