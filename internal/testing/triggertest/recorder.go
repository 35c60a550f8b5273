package triggertest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// A Call is one request to S3 or SQS.
type Call struct {
	Operation string // such as "PutObject" or "SendMessageBatch"
	Path      string // "BUCKET" or "BUCKET/KEY", and empty for SQS
	Status    int
}

// A Recorder is a proxy that notes each call, and can answer some itself.
type Recorder struct {
	Endpoint string

	mu        sync.Mutex
	calls     []*Call
	intercept func(*http.Request) int
}

// Record puts a Recorder in front of a server on loopback until the test ends.
func Record(t testing.TB, endpoint string) *Recorder {
	rec := &Recorder{}
	transport := &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := &Call{Operation: Operation(r), Path: strings.Trim(r.URL.Path, "/")}
		rec.mu.Lock()
		rec.calls = append(rec.calls, call)
		intercept := rec.intercept
		rec.mu.Unlock()
		if intercept != nil {
			if status := intercept(r); status != 0 {
				_, _ = io.Copy(io.Discard, r.Body)
				w.WriteHeader(status)
				return
			}
		}
		// This kind of proxy leaves the Host header as it is, which is signed.
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(endpoint, "http://")})
		proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
		proxy.ModifyResponse = func(resp *http.Response) error {
			rec.mu.Lock()
			defer rec.mu.Unlock()
			call.Status = resp.StatusCode
			return nil
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	rec.Endpoint = server.URL
	return rec
}

// Intercept has each request answered with the status that f returns, or passed on if that is zero.
func (rec *Recorder) Intercept(f func(*http.Request) int) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.intercept = f
}

// Take returns the calls since it was last called.
func (rec *Recorder) Take() []Call {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	calls := make([]Call, len(rec.calls))
	for i, call := range rec.calls {
		calls[i] = *call
	}
	rec.calls = nil
	return calls
}

// Operation names an S3 or SQS request. One that it does not know keeps its method and query, so
// that it is never taken for another.
func Operation(r *http.Request) string {
	if operation, ok := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS."); ok {
		return operation
	}
	query := r.URL.Query()
	isObject := strings.Contains(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case query.Has("list-type"):
		return "ListObjectsV2"
	case query.Has("x-id") && !query.Has("versionId"):
		return query.Get("x-id")
	case r.Method == http.MethodPost && query.Has("uploads"):
		return "CreateMultipartUpload"
	case r.Method == http.MethodPost && query.Has("uploadId"):
		return "CompleteMultipartUpload"
	case r.Method == http.MethodHead && len(query) == 0 && isObject:
		return "HeadObject"
	case r.Method == http.MethodHead && len(query) == 0:
		return "HeadBucket"
	}
	return r.Method + " ?" + r.URL.RawQuery
}
