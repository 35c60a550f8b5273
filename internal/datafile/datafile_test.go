package datafile

import "testing"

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
