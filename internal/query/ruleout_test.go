package query_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/query"
)

func TestRuledOut(t *testing.T) {
	type row struct {
		ID   string  `parquet:"id"`
		N    int64   `parquet:"n"`
		Tags []int64 `parquet:"tags,list"`
	}
	l := newLake(t)
	write := func(name, id string, n int64) {
		var file bytes.Buffer
		check(parquet.Write(&file, []row{{id, n, []int64{n}}}))
		l.put(name, file.String())
	}
	write("a", "a", 1)
	write("changed", "x", 2)
	write("day/b", "b", 3)
	write("gone", "x", 4)
	write("time", "2026-03-07T23:00:00-05:00", 5)
	l.put("torn", "PAR1\x00\x00\x00\x00\xff\xff\xff\x00PAR1")
	_, _ = l.sdk.Create(t.Context(), chunkdex.Definition{Keys: []string{"id"}}, nil) // It reports the torn file.
	write("changed", "y", 2)
	write("new", "x", 6)
	l.remove("gone")

	const (
		isA       = `{"column":["id"],"type":"text","op":"in","values":["a"]}`
		large     = `{"column":["n"],"type":"int","bits":64,"op":">","values":["4"]}`
		converted = `{"column":["n"],"type":"int","bits":8,"op":">","values":["4"]}`
	)
	for _, c := range []struct{ folder, filter, want string }{
		{"", isA, "day/b time"},
		{"day/", isA, "day/b"},
		{"", `{"or":[` + isA + `,` + large + `]}`, "day/b"},
		{"", `{"and":[` + isA + `,` + large + `]}`, "a day/b time"},
		{"", `{"or":[` + isA + `,` + converted + `]}`, ""},
		{"", `{"and":[` + isA + `,` + converted + `]}`, "day/b time"},
		{"", `{"column":["id"],"type":"text","op":"<","values":["2026-03-08"]}`, "a day/b"},
		{"", `{"column":["n"],"type":"text","op":"in","values":["9"]}`, ""},
		{"", `{"column":["tags"],"type":"int","bits":64,"op":"in","values":["9"]}`, ""},
		{"", `{"column":["absent"],"type":"text","op":"in","values":["9"]}`, ""},
		{"", `{"column":["n"],"type":"int","bits":64,"op":"!=","values":["9"]}`, "an error"},
		{"", `{"column":["n"],"type":"int","bits":64,"op":"<","values":["nine"]}`, "an error"},
	} {
		var filter query.Filter
		check(json.Unmarshal([]byte(c.filter), &filter))
		files, err := (&query.Engine{Dataset: l.open()}).RuledOut(t.Context(), c.folder, filter)
		var got []string
		for _, file := range files {
			got = append(got, file.Name)
		}
		if err != nil {
			got = append(got, "an error")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s in %q rules out %q (%v), want %q", c.filter, c.folder, got, err, c.want)
		}
	}
}
