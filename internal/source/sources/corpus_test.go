package sources_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
)

type record = map[string]any

func parseRecords(lines []string) (records []record) {
	for _, line := range lines {
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		var r record
		if err := decoder.Decode(&r); err != nil {
			panic(err)
		}
		records = append(records, r)
	}
	return records
}

// canonical spells numbers and times one way, whether they come as strings or not.
func canonical(v any) any {
	switch v := v.(type) {
	case record:
		members := record{}
		for name, member := range v {
			members[name] = canonical(member)
		}
		return members
	case []any:
		items := []any{}
		for _, item := range v {
			items = append(items, canonical(item))
		}
		return items
	case string, json.Number:
		text := fmt.Sprint(v)
		if t, err := time.Parse(time.RFC3339, strings.TrimSuffix(text, "Z")+"Z"); err == nil {
			return t.String()
		}
		if n, ok := new(big.Rat).SetString(text); ok && !strings.ContainsAny(text, "ep") {
			return n.String()
		}
	}
	return v
}

// wantRecords compares an answer with records, as multisets and on the records' columns.
func wantRecords(t *testing.T, ds *chunkdex.Dataset, q chunkdex.Query, want []record) {
	t.Helper()
	lines, err := gathered(ds.Query(t.Context(), q).Rows())
	if err != nil || len(lines) != len(want) {
		t.Fatalf("values %q where %v: %d rows, %v; want %d", q.Values, q.Where, len(lines), err, len(want))
	}
	spell := func(records []record) (spelt []string) {
		for _, r := range records {
			r = maps.Clone(r)
			maps.DeleteFunc(r, func(name string, _ any) bool { _, compared := want[0][name]; return !compared })
			spelt = append(spelt, string(must(json.Marshal(canonical(r)))))
		}
		return slices.Sorted(slices.Values(spelt))
	}
	got, wanted := spell(parseRecords(lines)), spell(want)
	for i := range got {
		if got[i] != wanted[i] {
			t.Fatalf("values %q where %v:\n got %s\nwant %s", q.Values, q.Where, got[i], wanted[i])
		}
	}
}

// wantLookups looks up some of a column's values, one at a time.
func wantLookups(t *testing.T, ds *chunkdex.Dataset, column string, all []record) {
	t.Helper()
	for i := 0; i < len(all); i += len(all)/6 + 1 {
		if key := all[i][column]; key != nil {
			matching := slices.DeleteFunc(slices.Clone(all), func(r record) bool { return r[column] != key })
			wantRecords(t, ds, chunkdex.Query{Keys: []string{column}, Values: []string{fmt.Sprint(key)}}, matching)
		}
	}
}

func TestPublicTables(t *testing.T) {
	for _, expected := range chunktest.Corpus(t, "tables/*/*.expected.jsonl") {
		data := strings.TrimSuffix(expected, ".expected.jsonl")
		t.Run(filepath.Base(data), func(t *testing.T) {
			lines := slices.Collect(strings.Lines(string(must(os.ReadFile(expected)))))
			want, key := parseRecords(lines), strings.Split(lines[0], `"`)[1]
			for _, r := range want {
				if text, has := r["BinaryType"].(string); has {
					r["BinaryType"] = hex.EncodeToString(must(base64.StdEncoding.DecodeString(text)))
				}
			}
			def := chunkdex.Definition{Keys: []string{key}, ChunkRows: 500}
			if filepath.Base(filepath.Dir(data)) == "avro" {
				data, def.Only = filepath.Dir(data), []string{strings.TrimSuffix(filepath.Base(data), ".avro") + ".avro"}
			}
			options := &chunkdex.Options{Index: t.TempDir()}
			ds := must(chunkdex.Open(t.Context(), data, options))
			if err := ds.Ensure(t.Context(), def); err != nil {
				t.Fatal(err)
			}
			wantRecords(t, ds, where("true"), want)
			must(ds.Refresh(t.Context(), nil))
			ds = must(chunkdex.Open(t.Context(), data, options))
			wantRecords(t, ds, where("true"), want)
			wantLookups(t, ds, key, want)
			if status := must(ds.Status(t.Context())); status.New.Count+status.Changed.Count+status.Gone.Count > 0 {
				t.Errorf("after a refresh: %+v", status)
			}
			if _, err := ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}); err != nil {
				t.Error(err)
			}
		})
	}
}
