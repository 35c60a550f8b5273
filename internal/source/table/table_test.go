package table

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAListIsASortedMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	name := func() string { return fmt.Sprint(r.IntN(100_000)) }
	model := map[string]string{}
	var b Builder
	for range 2 * runEntries {
		n := name()
		model[n] = "of " + n
		b.Add(Entry{n, model[n]})
	}
	changes := Changes{}
	for range 3000 {
		changes[name()], changes[name()] = "", "changed"
	}
	list := b.List().With(changes)
	maps.Copy(model, changes)
	names := slices.Sorted(maps.Keys(model))
	for _, prefix := range []string{"", "1", "777", "99999", "x", list.Firsts[3]} {
		var want []Entry
		for _, n := range names {
			if model[n] != "" && strings.HasPrefix(n, prefix) {
				want = append(want, Entry{n, model[n]})
			}
		}
		if got := slices.Collect(list.Within(prefix)); !slices.Equal(got, want) {
			t.Errorf("%q has %d entries, not %d", prefix, len(got), len(want))
		}
	}
	for range 500 {
		if n := name(); list.Get(n) != model[n] {
			t.Fatalf("%s has %q, not %q", n, list.Get(n), model[n])
		}
	}
}

func TestNamesOfPaths(t *testing.T) {
	p := &Place{root: parseAddress("s3://b/t/")}
	for _, c := range []struct{ location, path, want string }{
		{"", "x=1 2:3/a", "x=1 2:3/a"},
		{"", "s3a://b/t/a", "a"},
		{"", "/t/a", "a"},
		{"", "x/../a", "a"},
		{"", "../u/a", "../s3://b/u/a"},
		{"", `x\..\..\a`, "../s3://b/a"},
		{"", "s3://b/t2/a", "../s3://b/t2/a"},
		{"", "s3://b/t/../a", "../s3://b/t/../a"},
		{"", "s3n://other/t/a", "../s3://other/t/a"},
		{"", "file:/t/a", "../file:///t/a"},
		{"hdfs://h:1/w/t/", "/w/t/data/a", "data/a"},
		{"/w/t", "hdfs://h:1/w/t/data/a%20b", "data/a%20b"},
		{"./w/t", "w/t/a", "a"},
		{"file:/w/t", "file:///w/t/a", "a"},
		{"s3://old", "s3://old/a", "a"},
		{"s3://old/t", "s3://b/t/a", "a"},
		{"s3://old/t", "s3://old/u/a", "../s3://old/u/a"},
	} {
		if got := p.Name(c.location, c.path); got != c.want {
			t.Errorf("%q in %q is %q, not %q", c.path, c.location, got, c.want)
		}
	}
}
