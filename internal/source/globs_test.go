package source

import "testing"

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		globs       Globs
		prefix      string
		match, miss string
	}{
		{Globs{"*.csv"}, "", "a/b/c.csv", "a.csv.gz"},
		{Globs{"2026/01/*"}, "2026/01/", "2026/01/02/x", "old/2026/01/x"},
		{Globs{"day=1/"}, "day=1", "day=1/x", "day=10/x"},
		{Globs{"logs/a*/**/*.gz", "logs/b/*"}, "logs/", "logs/app/1/2/x.gz", "logs/app/x.txt"},
		{Globs{"./odd[1].csv"}, "odd", "odd[1].csv", "odd2.csv"},
		{Globs{"é/*", "è/*"}, "", "è/x", "e/x"},
	} {
		if c.globs.Check() != nil || c.globs.Prefix() != c.prefix || !c.globs.Match(c.match) || c.globs.Match(c.miss) {
			t.Errorf("%q: prefix %q, %s %v, %s %v", c.globs, c.globs.Prefix(), c.match, c.globs.Match(c.match), c.miss, c.globs.Match(c.miss))
		}
	}
	if (Globs{"a["}).Check() == nil {
		t.Error("an unclosed bracket passed")
	}
}
