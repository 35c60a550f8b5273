package httpapi

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
)

func TestOptions(t *testing.T) {
	r := newRig(t, lake, Options{}, "id")
	for body, want := range map[string]string{
		`{"values":["a1"],"select":["status"],"order_by":["ts:desc"]}`:               `{"status":404} {"status":"200"}`,
		`{"values":"b1","select":"id,big","limit":null}`:                             `{"id":"b1","big":18446744073709551615}`,
		"\ufeff" + `{"values":[18446744073709551614],"key":["big"],"select":["id"]}`: `{"id":"a1"}`,
		`{"values":[]}`: ``,
		`{"values":["a1"],"all":true,"select":["id"],"order_by":"ts"}`:                         `{"id":"a1"} {"id":"a2"} {"id":"a1"}`,
		`{"values":["AID"],"key":"note","ignore_case":true,"contains":true,"select":["id"]}`:   `{"id":"a1"}`,
		`{"where":["status >= 400","id = 'a2'"],"select":["id"],"cost":true}`:                  `{"id":"a2"}`,
		`{"since":"2026-01-01 10:30","until":1767398400,"select":["id"],"order_by":["id"]}`:    `{"id":"a2"} {"id":"b1"}`,
		`{"count_by":["id"],"limit":"1"}`:                                                      `{"id":"a1","rows":2}`,
		`{"values":["a1","zz"],"per_value":true}`:                                              `{"value":"a1","rows":2} {"value":"zz","rows":0}`,
		`{"values":["a1"],"only":["*.csv"],"matches":true,"select":["id"],"freshness":"FULL"}`: `{"id":"a1","_values":["a1"],"_columns":["id"]}`,
		`{"values":["a1"],"select":["ts"],"order_by":["ts"],"time_from":"ts"}`:                 `{"ts":"2026-01-01T10:00:00Z"},"time":"2026-01-01T10:00:00Z" {"ts":1767398400000},"time":"2026-01-03T00:00:00Z"`,
		`{"values":["b1"],"select":["id"],"time_from":"id"}`:                                   `{"id":"b1"},"time":null`,
	} {
		got := r.lookup(body)
		for i, line := range got.rows {
			got.rows[i] = strings.TrimSuffix(strings.TrimPrefix(line, `{"row":`), "}")
		}
		if !got.summary.Complete || strings.Join(got.rows, " ") != want {
			t.Errorf("%s: got %v, want %s", body, got, want)
		}
	}
	if got := r.lookup(`{"values":["a2"],"origin":true}`); !strings.Contains(got.String(), `a.csv","_version":`) || !strings.Contains(got.String(), `"_row":1}`) {
		t.Errorf("no origin: %v", got)
	}
}

func TestLocateExplainAndDescribe(t *testing.T) {
	r := newRig(t, lake, Options{}, "id")
	for _, c := range []struct{ path, body, want string }{
		{"/v1/locate", `{"values":["b1"]}`, `b.jsonl#bytes=0-`},
		{"/v1/locate", `{"values":["a1"],"files":true}`, `"complete":true,"rows":2,`},
		{"/v1/locate", `{"values":["a1"],"files":true,"limit":1}`, `"complete":true,"rows":1,`},
		{"/v1/explain", `{"values":["b1"]}`, `"removed":1,"left":1`},
		{"/v1/status", ``, `"files":2,"rows":4,`},
		{"/v1/columns", ``, `{"name":"id","types":["text"],"indexes":["zones","key:id"]`},
		{"/v1/about", ``, `"time_column":"ts","limits":{"body_bytes":1048576,"rows":50000,`},
	} {
		if got := r.ask(c.path, c.body); got.Code != 200 || !strings.Contains(got.String(), c.want) {
			t.Errorf("%s %s: got %v, want %s", c.path, c.body, got, c.want)
		}
	}
}

func TestSummarySaysWhatTheAnswerRestsOn(t *testing.T) {
	r := newRig(t, lake, Options{}, "id")
	r.put("c.csv", "ts,id\n2026-01-04,a1\n")
	s := r.lookup(`{"values":["a1"]}`).summary
	if !s.Complete || s.Rows != 3 || s.Version == 0 || s.Listing != "full" || !slices.Equal(s.Searched, []string{"id"}) || s.SearchesAll || s.ScannedFiles != 1 || s.Cost.Bytes == 0 {
		t.Errorf("%+v", s)
	}
	for _, old := range []string{`"indexed_only":true`, fmt.Sprintf(`"at":%d`, s.Version)} {
		if s := r.lookup(`{"values":["a1"],` + old + `}`).summary; s.Rows != 2 || s.Listing != "none" || s.Committed.IsZero() {
			t.Errorf("%s: %+v", old, s)
		}
	}
	if s := r.lookup(`{"contains":true,"limit":1}`).summary; len(s.Warnings) != 1 {
		t.Errorf("no warning of a member that does nothing: %+v", s)
	}
	r.put("d.parquet", "PAR1 torn")
	if s := r.lookup(`{"values":["a1"]}`).summary; s.Complete || s.Rows != 3 || s.UnreadFiles != 1 || s.Unread[0].Name != "d.parquet" {
		t.Errorf("%+v", s)
	}
	if s := r.lookup(`{"values":["absent"]}`).summary; s.Complete || s.UnreadFiles != 1 {
		t.Errorf("no match was claimed: %+v", s)
	}
}

func TestSummaryTellsOfAPartialListing(t *testing.T) {
	then := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	text := mustJSON(summarize(&question{}, chunkdex.Summary{Listed: true, Partial: true, ListedInFull: then}))
	if !strings.Contains(string(text), `"listing":"partial","listed_in_full":"2026-01-31T00:00:00Z"`) {
		t.Errorf("%s", text)
	}
}

func TestWithNoIndex(t *testing.T) {
	r := newRig(t, lake, Options{})
	if s := r.lookup(`{"values":["a1"]}`).summary; !s.Complete || s.Rows != 3 || !s.NoIndex || !s.SearchesAll || s.Version != 0 {
		t.Errorf("%+v", s)
	}
	if got := r.ask("/v1/about", ""); !strings.Contains(got.String(), `"version":0,"files":0,"rows":0,"bytes":0,"time_column":"ts"`) {
		t.Error(got)
	}
	if got := r.ask("/v1/columns", ""); !strings.Contains(got.String(), `"name":"big"`) {
		t.Error(got)
	}
	r.refused(r.ask("/v1/status", ""), 404, "chunkdex create")
}

func TestBadRequests(t *testing.T) {
	r := newRig(t, lake, Options{}, "id")
	for body, words := range map[string]string{
		`{"value":["a1"]}`:                        `did you mean "values"?`,
		`{"Values":["a1"]}`:                       `unknown member "Values"`,
		`{"ignore-case":true}`:                    `did you mean "ignore_case"?`,
		`{"values_from":["ids.txt"]}`:             `unknown member`,
		`{"index":"elsewhere"}`:                   `unknown member`,
		`{"format":"csv"}`:                        `unknown member`,
		`{"files":true}`:                          `unknown member`,
		`{"values":["a1"],"values":["a2"]}`:       `only once`,
		`{"values":null}`:                         `leave it out`,
		`{"values":["a1",null]}`:                  `item 2`,
		`{"values":["a1"]} {}`:                    `not JSON`,
		`{"values":["a1"`:                         `not JSON`,
		`["a1"]`:                                  `not a JSON object`,
		"{\"values\":[\"\xe9\"]}":                 `not UTF-8`,
		`{"all":"yes"}`:                           `true or false`,
		`{"limit":0}`:                             `1 or more`,
		`{"max_scan":"lots"}`:                     `10MB`,
		`{"since":"2026-13-01"}`:                  `character 6`,
		`{"where":"status >"}`:                    `"where": `,
		`{"where":"stauts = 1"}`:                  `status`,
		`{"at":99}`:                               `99`,
		`{"values":["a1"],"all":true,"key":"id"}`: `both`,
		`{"per_value":true}`:                      `needs values`,
		`{"per_value":true,"limit":1}`:            `cannot be combined`,
		`{"count_by":["id"],"origin":true}`:       `cannot be combined`,
	} {
		r.refused(r.lookup(body), 400, words)
	}
	r.refused(r.ask("/v1/lookup?values=a1", `{}`), 400, "never in the URL")
	r.refused(r.ask("/v1/lookup", ""), 405, "POST")
	r.refused(r.ask("/v2/lookup", `{}`), 404, "no such route")
}

func TestGlobsStayWithinTheDataset(t *testing.T) {
	root := t.TempDir()
	for _, folder := range []string{"data", "data2"} {
		must(0, os.Mkdir(filepath.Join(root, folder), 0o777))
		must(0, os.WriteFile(filepath.Join(root, folder, "a.csv"), []byte("id,n\n"+folder+",1\n"), 0o666))
	}
	r := &rig{t: t, Service: New(must(chunkdex.Open(t.Context(), filepath.Join(root, "data"), nil)), Options{})}
	for _, glob := range []string{"../data2/*", "./../data2/a.csv", "x/../../data2/", `..\data2\*`, "{..,x}/data2/*", `\.\./data2/*`, "2/a.csv", filepath.Join(root, "data2", "*")} {
		if got := r.lookup(`{"only":` + string(must(json.Marshal(glob))) + `}`); len(got.rows) > 0 {
			t.Errorf("%s: %v", glob, got)
		}
	}
	if got := r.lookup(`{"only":"./a.csv"}`); len(got.rows) != 1 {
		t.Error(got)
	}
}
