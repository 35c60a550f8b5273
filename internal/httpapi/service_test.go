package httpapi

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

func TestToken(t *testing.T) {
	r := newRig(t, lake, Options{Token: "secret"}, "id")
	for path, route := range r.routes {
		body := map[string]string{http.MethodPost: `{}`}[route.method]
		if got := r.ask(path, body, "Authorization", "bearer secret", "Host", "search.example"); got.Code != 200 {
			t.Errorf("%s: %v", path, got)
		}
		if strings.HasPrefix(path, "/v1/") || path == "/metrics" {
			for _, wrong := range []string{"", "Bearer", "Bearer secre", "Bearer secret2", "Basic secret"} {
				r.refused(r.ask(path, body, "Authorization", wrong), 401, "token")
			}
		}
	}
}

func TestWithNoTokenOnlyLocalPagesAreAnswered(t *testing.T) {
	r := newRig(t, lake, Options{}, "id")
	for _, host := range []string{"localhost:8080", "LOCALHOST", "127.0.0.1:9", "[::1]:8080"} {
		if got := r.ask("/v1/lookup", `{}`, "Host", host, "Origin", "http://"+host); got.Code != 200 {
			t.Errorf("%s: %v", host, got)
		}
	}
	for _, host := range []string{"", "site.example:8080", "localhost.example", "127.0.0.1.example", "0.0.0.0:8080"} {
		r.refused(r.ask("/v1/status", "", "Host", host), 403, "localhost")
	}
	for _, origin := range []string{"http://site.example", "http://localhost:3000", "null", ""} {
		r.refused(r.ask("/v1/lookup", `{}`, "Origin", origin), 403, "localhost")
	}
}

func TestIDsStayOutOfLogsAndMetrics(t *testing.T) {
	var log bytes.Buffer
	r := newRig(t, map[string]string{"a.csv": "id,n\nprivate,1\n"}, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, "id")
	for _, body := range []string{`{"values":["private"]}`, `{"where":"private"}`, `{"private":1}`, `{"key":"private","values":["private"]}`} {
		r.lookup(body)
	}
	r.ask("/private?private", "")
	r.hook.Store(new(func(context.Context, faulty.Op) faulty.Fault { return faulty.Fail }))
	r.refused(r.lookup(`{"only":["id=private/*"]}`), 502, "list")
	said := r.ask("/metrics", "").String() + log.String()
	for _, want := range []string{`chunkdex_requests_total{outcome="bad-request",route="/v1/lookup",status="400"} 3`, "chunkdex_rows_total 1\n", "status=502 outcome=store"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is missing from %s", want, said)
		}
	}
	if strings.Contains(said, "private") || strings.Contains(said, "chunkdex_store_requests_total 0") {
		t.Error(said)
	}
}

func TestLimitsOnBodyRowsAndScanning(t *testing.T) {
	r := newRig(t, lake, Options{Limits: Limits{BodyBytes: 100, Rows: 2, ScanBytes: 20}}, "id")
	r.refused(r.lookup(`{"values":["`+strings.Repeat("x", 100)+`"]}`), 413, "100 bytes")
	for body, complete := range map[string]bool{
		`{"values":["a1"]}`: true, `{"values":["a1","a2"],"limit":2}`: true, `{"values":["a1","a2"]}`: false,
		`{"values":["a1","a2"],"limit":3}`: false, `{"values":["a1","a2"],"order_by":["ts"]}`: false, `{"values":["a","b","c"],"per_value":true}`: false,
	} {
		if s := r.lookup(body).summary; s.Rows != 2 || s.Complete != complete || (s.Code == "max-rows") == complete {
			t.Errorf("%s: %+v", body, s)
		}
	}
	r.put("c.csv", "id,note\nc1,more than twenty bytes\n")
	if s := r.lookup(`{"values":["c1"],"max_scan":"1GB"}`).summary; s.Complete || s.UnreadFiles != 1 || s.Unread[0].Code != "raise-scan-limit" {
		t.Errorf("%+v", s)
	}
}

// hold makes reads of a file last until their caller gives up.
func (r *rig) hold(name string, ended func()) {
	r.before(func(ctx context.Context, op faulty.Op) {
		if op.Kind == faulty.Read && op.Name == name {
			<-ctx.Done()
			ended()
		}
	})
}

func TestTimeLimitAndOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, lake, Options{Limits: Limits{Time: 3 * time.Second, Queries: 1}}, "id")
		r.hold("b.jsonl", func() {})
		if s := r.lookup(`{"values":["a1"]}`).summary; s.Complete || s.Rows != 1 || s.Code != "max-time" {
			t.Errorf("%+v", s)
		}
		var callers sync.WaitGroup
		callers.Go(func() { r.refused(r.lookup(`{"values":["b1"]}`), 504, "3s") })
		synctest.Wait()
		var atOnce atomic.Int64
		for began, i := time.Now(), 0; i < 6; i++ {
			callers.Go(func() {
				got := r.lookup(`{}`)
				if r.refused(got, 429, "too many"); got.Header().Get("Retry-After") != "1" {
					t.Error("no Retry-After")
				}
				if time.Since(began) == 0 {
					atOnce.Add(1)
				}
			})
		}
		if callers.Wait(); atOnce.Load() != 6-waitingPerQuery || !r.lookup(`{"values":["a2"]}`).summary.Complete {
			t.Errorf("%d were refused at once, or the turn was not given back", atOnce.Load())
		}
	})
}

func TestBulkQueriesLeaveRoomForLookups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, lake, Options{Limits: Limits{Time: time.Second, Queries: 8}}, "id")
		var reading atomic.Int64
		r.before(func(ctx context.Context, op faulty.Op) {
			if op.Kind == faulty.Read && op.Name == "b.jsonl" {
				reading.Add(1)
				<-ctx.Done()
			}
		})
		var callers sync.WaitGroup
		for range 7 {
			callers.Go(func() { r.refused(r.lookup(`{"count_by":["id"]}`), 504, "1s") })
		}
		if synctest.Wait(); reading.Load() != 8/queriesPerBulk || !r.lookup(`{"values":["a2"]}`).summary.Complete {
			t.Errorf("%d counts are reading, or a lookup had to wait for them", reading.Load())
		}
		callers.Wait()
	})
}

func TestRowsStreamAndAClientThatLeavesCancels(t *testing.T) {
	r := newRig(t, lake, Options{}, "id")
	cancelled := make(chan struct{})
	r.hold("b.jsonl", sync.OnceFunc(func() { close(cancelled) }))
	server := httptest.NewServer(r)
	defer server.Close()
	response, err := server.Client().Post(server.URL+"/v1/lookup", "", strings.NewReader(`{"values":["a1"]}`))
	if err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); err != nil || !strings.Contains(line, "Paid by Ann") {
		t.Errorf("while the other file is being read: %q, %v", line, err)
	}
	response.Body.Close()
	select {
	case <-cancelled:
	case <-time.After(r.Limits.Time / 2):
		t.Error("the read goes on")
	}
}

func TestAClientThatTakesNothingLosesItsTurn(t *testing.T) {
	defer func(usual time.Duration) { stallTime = usual }(stallTime)
	stallTime = 100 * time.Millisecond
	r := newRig(t, map[string]string{"a.csv": "id,n\n" + strings.Repeat(strings.Repeat("x", 1000)+",1\n", 40_000)}, Options{Limits: Limits{Queries: 1}})
	server := httptest.NewServer(r)
	defer server.Close()
	response, err := server.Client().Post(server.URL+"/v1/lookup", "", strings.NewReader(`{}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	patience, cancel := context.WithTimeout(t.Context(), r.Limits.Time/2)
	defer cancel()
	if err := r.running.Acquire(patience, 1); err != nil {
		t.Fatal("it still has its turn")
	}
	if body, _ := io.ReadAll(response.Body); bytes.Contains(body, []byte(`"summary"`)) {
		t.Error("the answer was not cut short")
	}
}

// slowListings makes each listing of the data take a second. It counts them by the one check for a newer version that goes with each.
func (r *rig) slowListings() *atomic.Int64 {
	var listings atomic.Int64
	r.before(func(_ context.Context, op faulty.Op) {
		if op.Kind == faulty.List && op.Name == "" {
			time.Sleep(time.Second)
		} else if op.Kind == faulty.List && strings.HasPrefix(op.Name, "_chunkdex/") {
			listings.Add(1)
		}
	})
	return &listings
}

func TestCallersShareListingsAndEachSeesItsOwnUpload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, lake, Options{}, "id")
		listings := r.slowListings()
		var callers sync.WaitGroup
		for i := range 60 {
			r.put(fmt.Sprintf("new%d.csv", i), fmt.Sprintf("id,n\nnew%d,1\n", i))
			callers.Go(func() {
				if s := r.lookup(fmt.Sprintf(`{"values":["new%d"]}`, i)).summary; !s.Complete || s.Rows != 1 {
					t.Errorf("caller %d: %+v", i, s)
				}
			})
			time.Sleep(50 * time.Millisecond)
		}
		if callers.Wait(); listings.Load() < 4 || listings.Load() > 16 {
			t.Errorf("60 callers in 3 seconds made %d listings", listings.Load())
		}
	})
}

func TestListingsOfDifferentFilesAreNotShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, lake, Options{}, "id")
		r.put("c.csv", "id,n\na1,1\n")
		r.slowListings()
		var callers sync.WaitGroup
		for range 10 {
			for only, rows := range map[string]int64{`"*.csv"`: 2, `"*.jsonl"`: 1, `null`: 3} {
				callers.Go(func() {
					if s := r.lookup(`{"values":["a1"],"only":` + only + `}`).summary; s.Rows != rows {
						t.Errorf("%s: %+v", only, s)
					}
				})
			}
		}
		callers.Wait()
	})
}

func TestStalenessIsTheOperatorsChoice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, lake, Options{Limits: Limits{Staleness: time.Minute}}, "id")
		listings := r.slowListings()
		for _, want := range []int64{1, 1, 2} {
			if s := r.lookup(`{"values":["a1"]}`).summary; !s.Complete || s.Rows != 2 || listings.Load() != want {
				t.Errorf("%d listings, want %d: %+v", listings.Load(), want, s)
			}
			time.Sleep(40 * time.Second)
		}
	})
}

func TestCallersShareOneBoundOnReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, Options{Limits: Limits{Time: time.Second}})
		r.put("large.csv", "id,n\n"+strings.Repeat("x,1\n", 8<<20))
		var reading atomic.Int64
		r.before(func(ctx context.Context, op faulty.Op) {
			if op.Kind == faulty.Read && op.Name == "large.csv" {
				reading.Add(1)
				<-ctx.Done()
			}
		})
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() { r.refused(r.lookup(`{}`), 504, "1s") })
		}
		if synctest.Wait(); reading.Load() != 4*2 {
			t.Errorf("%d requests are in flight, where four readers would each ask for the file's two ends", reading.Load())
		}
		callers.Wait()
	})
}

func TestSortsAndCountsSpillWithinTheirShare(t *testing.T) {
	const rows = 60_000
	var file strings.Builder
	file.WriteString("id,n\n")
	for i := range rows {
		fmt.Fprintf(&file, "%030d,%d\n", i*7919%rows, i%2)
	}
	r := newRig(t, map[string]string{"a.csv": file.String() + fmt.Sprintf("%030d,0\n", 5)}, Options{})
	const counts = `{"count_by":["id"],"limit":2}`
	want := fmt.Sprintf(`[{"row":{"id":"%030d","rows":2}} {"row":{"id":"%030d","rows":1}}]`, 5, 0)
	if got := r.lookup(counts); fmt.Sprint(got.rows) != want {
		t.Error(got)
	}
	for _, name := range []string{"TMPDIR", "TMP"} { // which shows that it did spill
		t.Setenv(name, t.TempDir()+"/missing")
	}
	r.refused(r.lookup(counts), 502, "temporary files")
}
