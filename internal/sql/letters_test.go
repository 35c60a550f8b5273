//go:build cgo

package sql

import (
	"bytes"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/value"
)

func TestCaseBlindTestsAndPatternsPrune(t *testing.T) {
	l := newLake(t)
	l.parquet("t/a.parquet", `SELECT i, CASE i WHEN 150 THEN 'İrİs_K@x.tr' WHEN 250 THEN 'ırıs_k@x.tr' WHEN 350 THEN 'ΟΔΟΣ' WHEN 450 THEN 'οδος' WHEN 550 THEN ''
		ELSE 'Ann_' || `+strewn+` || '@Mail.com' END AS email, 'took 50% of ' || md5(i::VARCHAR) AS line, lpad(i::VARCHAR, 4, '0') || '_' AS serial FROM range(2000) t(i)`)
	l.index("t", chunkdex.Definition{Keys: []string{"email"}, IgnoreCase: true, Substrings: []string{"line"}, ChunkRows: 100})
	l.reads(map[string]int{
		"lower(email) = 'ann_1919@mail.com'": 1, "upper(email) IN ('ANN_1919@MAIL.COM', 'ANN_919@MAIL.COM')": 2, "lcase(email) = lower('ANN_1919@mail.com')": 1,
		"lower(email) IN (SELECT 'ann_' || n || '@mail.com' FROM unnest([919, 1919]) v(n))": 2, "lower(email) = 'nobody'": 0, "lower(email) = ''": 1,
		"email ILIKE 'ann!_1919@MAIL.com' ESCAPE '!'": 1, "email ILIKE 'οδοσ'": 2,
		"lower(email) = 'iris_k@x.tr'": 1, "upper(email) = 'IRIS_K@X.TR'": 1, "email ILIKE 'IRİS!_k@x.tr' ESCAPE '!'": 1, "upper(lower(email)) = 'IRIS_K@X.TR'": 2,
		"contains(line, md5('7')[5:20])": 1, "line LIKE '%' || md5('7')[5:20] || '%'": 1, "line ILIKE '%' || upper(md5('7')) || '%'": 1,
		"contains(upper(line), '% OF ' || upper(md5('7')))": 1, "ends_with(line, md5('7'))": 1, "starts_with(serial, '0150_')": 1, "serial ^@ '01'": 1,
	})
	s := l.session(Options{})
	for _, where := range []string{
		"email NOT ILIKE 'οδοσ'", "lower(email) != 'οδοσ'", "email ILIKE '%iris%'", "email ILIKE 'ann_1%'", "NOT contains(email, '_1')", "contains(email, '')",
		"lower(email) LIKE '%iiiiiiiiiiii%'", "lower(email) > 'i'", `contains(line, '\')`, `line LIKE '%\%'`,
	} {
		l.agree("SELECT i FROM t WHERE "+where, s)
	}
}

func TestFoldingJoinsTheLettersThatDuckDBDoes(t *testing.T) {
	l := newLake(t)
	letters := must(l.plain.All(t.Context(), `SELECT c, lower(c), upper(c) FROM (SELECT try(chr(i::INTEGER)) AS c FROM range(1, 200000) t(i))
		WHERE lower(c) != upper(c)`))
	if len(letters.Rows) < 2000 {
		t.Fatalf("only %d letters have a case", len(letters.Rows))
	}
	for _, row := range letters.Rows {
		for i, blind := range []caseBlindness{{lower: true}, {upper: true}} {
			found := false
			for _, spelling := range blind.spellings(row[i+1].String(), mostSpellings) {
				found = found || bytes.Equal(value.AppendCaseFold(nil, []byte(spelling)), value.AppendCaseFold(nil, row[0].Bytes()))
			}
			if !found {
				t.Errorf("DuckDB makes %q of %+q, which would be missed", row[i+1], row[0].String())
			}
		}
	}
}
