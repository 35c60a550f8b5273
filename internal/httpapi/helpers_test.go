package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

var lake = map[string]string{
	"a.csv": "ts,id,status,note\n2026-01-01T10:00:00Z,a1,200,Paid by Ann\n2026-01-01T11:00:00Z,a2,500,retry of a1\n",
	"b.jsonl": `{"ts":1767312000,"id":"b1","status":200,"big":18446744073709551615}` + "\n" +
		`{"ts":1767398400000,"id":"a1","status":404,"big":18446744073709551614}` + "\n",
}

type hook = func(context.Context, faulty.Op) faulty.Fault

// A rig is a service on a bucket in memory, which fails the test if the service writes to it.
type rig struct {
	*Service
	t    *testing.T
	disk *faulty.Disk
	hook atomic.Pointer[hook]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newRig indexes the keys, if there are any.
func newRig(t *testing.T, files map[string]string, opts Options, keys ...string) *rig {
	r := &rig{t: t, disk: faulty.New()}
	for name, content := range files {
		r.put(name, content)
	}
	if keys != nil {
		writer := must(chunkdex.Open(t.Context(), "", &chunkdex.Options{DataBucket: r.disk.Bucket(nil)}))
		must(writer.Create(t.Context(), chunkdex.Definition{Keys: keys}, nil))
	}
	bucket := r.disk.Bucket(func(ctx context.Context, op faulty.Op) faulty.Fault {
		if op.Kind != faulty.Read && op.Kind != faulty.List && op.Kind != faulty.Stat {
			t.Errorf("the service wrote: %v", op)
		}
		if hook := r.hook.Load(); hook != nil {
			return (*hook)(ctx, op)
		}
		return faulty.None
	})
	r.Service = New(must(chunkdex.Open(t.Context(), "", &chunkdex.Options{DataBucket: bucket, MaxStaleness: opts.Limits.Staleness})), opts)
	return r
}

func (r *rig) put(name, content string) {
	if err := r.disk.Bucket(nil).WriteAll(r.t.Context(), name, []byte(content), nil); err != nil {
		r.t.Fatal(err)
	}
}

// before calls f ahead of each request to the store.
func (r *rig) before(f func(context.Context, faulty.Op)) {
	r.hook.Store(new(func(ctx context.Context, op faulty.Op) faulty.Fault {
		f(ctx, op)
		return faulty.None
	}))
}

// A reply is a response, and its lines if it has a summary.
type reply struct {
	*httptest.ResponseRecorder
	rows    []string
	summary summary
}

func (r reply) String() string { return fmt.Sprint(r.Code, " ", r.Body) }

// request returns a GET, or a POST if there is a body. Headers are names and values in turn.
func request(ctx context.Context, path, body string, headers ...string) *http.Request {
	req := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://localhost:8080"+path, nil)
	if body != "" {
		req.Method, req.Body = http.MethodPost, io.NopCloser(strings.NewReader(body))
	}
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			req.Host = headers[i+1]
		}
	}
	return req
}

// ask also holds the reply to openapi.json.
func (r *rig) ask(path, body string, headers ...string) reply {
	r.t.Helper()
	got := reply{ResponseRecorder: httptest.NewRecorder()}
	req := request(r.t.Context(), path, body, headers...)
	r.ServeHTTP(got, req)
	checkAgainstSpec(r.t, req, got.ResponseRecorder)
	if got.Header().Get("Content-Type") == "application/x-ndjson" {
		lines := strings.Split(strings.TrimSuffix(got.Body.String(), "\n"), "\n")
		var last struct{ Summary *summary }
		if err := json.Unmarshal([]byte(lines[len(lines)-1]), &last); err != nil || last.Summary == nil || last.Summary.Rows != int64(len(lines)-1) {
			r.t.Errorf("%s: the last line is no summary of the others: %v", body, got)
			return got
		}
		got.rows, got.summary = lines[:len(lines)-1], *last.Summary
	}
	return got
}

func (r *rig) lookup(body string) reply {
	r.t.Helper()
	return r.ask("/v1/lookup", body)
}

// refused checks a reply's status, and that its error has the given words.
func (r *rig) refused(got reply, status int, words string) {
	r.t.Helper()
	var f failure
	if err := json.Unmarshal(got.Body.Bytes(), &f); err != nil || got.Code != status || !strings.Contains(f.Message, words) {
		r.t.Errorf("got %v, want %d with %q", got, status, words)
	}
}
