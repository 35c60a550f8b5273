package datafile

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

func TestNotData(t *testing.T) {
	for name, want := range map[string]string{
		"000000_0": "", "_day=1/x": "", "a/../b": "", "metadata/rows.json": "", "my_file": "",
		"a/_SUCCESS": Marker, "a_$folder$": Marker, "q.csv.metadata": Marker, ".part-0.crc": Checksum,
		"_temporary/0/x": Staging, ".hive-staging_1/day=1/x": Staging, "sub/_chunkdex/latest.manifest": Staging,
		"_delta_log/0.json": DeltaLog, ".hoodie/1.commit": HudiLog, "t/metadata/v1.metadata.json": IcebergLog,
	} {
		if got := NotData(name); got != want {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}

func TestDetectUsesANameOnlyBesideItsMagic(t *testing.T) {
	for _, c := range [][3]string{
		{"a.parquet", "PAR1 and then nothing", "parquet"}, {"a.ORC", "ORC and then nothing", "orc"},
		{"a.csv", "PAR1,PAR2\n1,2\n", "text"}, {"a", "ORCID,name\n", "text"}, {"a.parquet", "id,v\n1,2\n", "text"},
	} {
		if got := detect(c[0], []byte(c[1]), []byte(c[1])).Name(); got != c[2] {
			t.Errorf("%s holding %q is taken for %s", c[0], c[1], got)
		}
	}
}
