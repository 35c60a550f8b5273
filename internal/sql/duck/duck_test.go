//go:build cgo

package duck

import (
	"testing"
)

func TestResults(t *testing.T) {
	db, err := Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for expression, want := range map[string]string{
		"255::UTINYINT": "255",
		"-170141183460469231731687303715884105727":     "-170141183460469231731687303715884105727",
		"340282366920938463463374607431768211455":      "340282366920938463463374607431768211455",
		"-0.05::DECIMAL(30, 2)":                        "-0.05",
		"'f0000000-0000-0000-0000-000000000001'::UUID": `"f0000000-0000-0000-0000-000000000001"`,
		"TIMESTAMP_NS '1969-12-31 23:59:59.000000001'": `"1969-12-31T23:59:59.000000001Z"`,
		"[DATE '-infinity', NULL]":                     `["-infinity",null]`,
		"INTERVAL 14 MONTH":                            `"1 year 2 months"`,
		"'b'::ENUM('a', 'b')":                          `"b"`,
		"'0101'::BIT":                                  `"0101"`,
		"(-300)::BIGNUM":                               `"-300"`,
		"MAP {1: (2, 'more than twelve')}":             `{"1":{"v1":2,"v2":"more than twelve"}}`,
		"[1, 2]::INTEGER[2]":                           "[1,2]",
		"2::UNION(s VARCHAR, n INTEGER)":               `{"s":null,"n":2}`,
		`'{"a": 1}'::JSON`:                             `{"a":1}`,
		Text(`it's`) + " AS " + Name(`a"b`):            `"it's"`,
	} {
		result, err := db.All(t.Context(), "SELECT "+expression)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(result.Rows[0][0].AppendJSON(nil)); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}
