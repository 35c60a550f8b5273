package sources_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
)

// A step is what testdata/history.py has done to a table, and the rows that its library then reads.
type step struct {
	Did  string
	Rows []json.RawMessage
}

// TestHistories follows tables that deltalake and pyiceberg write. CHUNKDEX_SEEDS is how many histories of each.
func TestHistories(t *testing.T) {
	for library, variable := range map[string]string{"deltalake": "CHUNKDEX_DELTALAKE", "pyiceberg": "CHUNKDEX_PYICEBERG"} {
		t.Run(library, func(t *testing.T) {
			python := os.Getenv(variable)
			if python == "" {
				t.Skipf("set %s to a Python that has %s", variable, library)
			}
			for seed := range must(strconv.Atoi(cmp.Or(os.Getenv("CHUNKDEX_SEEDS"), "2"))) {
				t.Run(strconv.Itoa(seed), func(t *testing.T) { followHistory(t, python, library, seed) })
			}
		})
	}
}

func followHistory(t *testing.T, python, library string, seed int) {
	const steps = 30
	data := filepath.Join(t.TempDir(), "a table")
	writer := exec.CommandContext(t.Context(), python, "testdata/history.py", library, data, strconv.Itoa(seed))
	writer.Stderr = t.Output()
	next, replies := must(writer.StdinPipe()), bufio.NewReader(must(writer.StdoutPipe()))
	if err := writer.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		next.Close()
		_ = writer.Wait() // a failure has cut its replies short
	}()
	open := func() *chunkdex.Dataset { return must(chunkdex.Open(t.Context(), data, nil)) }
	var warm *chunkdex.Dataset
	for number := range steps {
		fmt.Fprintln(next)
		var s step
		reply, err := replies.ReadBytes('\n')
		if err := cmp.Or(err, json.Unmarshal(reply, &s)); err != nil {
			t.Fatalf("the writer failed: %v", err)
		}
		t.Logf("step %d: %s, leaving %d rows", number, s.Did, len(s.Rows))
		var lines []string
		for _, row := range s.Rows {
			lines = append(lines, string(row))
		}
		if warm == nil {
			warm = open()
			covering := []chunkdex.CoveringIndex{{Name: "by_id", Columns: []string{"id"}, Include: []string{"key"}}}
			must(warm.Create(t.Context(), chunkdex.Definition{Keys: []string{"key"}, Statistics: []string{"id"}, Covering: covering, ChunkRows: 8}, nil))
		}
		wantTable(t, warm, parseRecords(lines))
		wantTable(t, open(), parseRecords(lines))
		if (number+seed)%3 == 0 {
			must(open().Refresh(t.Context(), nil))
			wantTable(t, open(), parseRecords(lines))
		}
	}
}

// wantTable asks for a table's rows in each of the ways that use an index.
func wantTable(t *testing.T, ds *chunkdex.Dataset, all []record) {
	t.Helper()
	wantRecords(t, ds, where("true"), all)
	wantLookups(t, ds, "key", all)
	if rows := must(ds.Statistics(t.Context(), "id"))[0].Rows; rows != int64(len(all)) {
		t.Fatalf("statistics count %d rows, not %d", rows, len(all))
	}
	if len(all) == 0 {
		return
	}
	var covered []record
	for _, r := range all {
		covered = append(covered, record{"id": r["id"], "key": r["key"]})
	}
	wantRecords(t, ds, where("id >= 0", "id", "key"), covered)
	for column := range all[0] {
		wantRecords(t, ds, chunkdex.Query{Where: chunkdex.IsNull(column)}, slices.DeleteFunc(slices.Clone(all), func(r record) bool { return r[column] != nil }))
		if n, isNumber := all[len(all)-1][column].(json.Number); isNumber && !strings.Contains(n.String(), ".") {
			wantRecords(t, ds, where(column+" = "+n.String()), slices.DeleteFunc(slices.Clone(all), func(r record) bool { return r[column] != n }))
		}
	}
}
