package trigger

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chunkdex/chunkdex/internal/testing/triggertest"
	"github.com/chunkdex/chunkdex/internal/trigger/events"
)

// serve runs Serve until stop, which returns its result.
func serve(t *testing.T, h *Handler, token string) (address string, stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	ready, result := make(chan string, 1), make(chan error, 1)
	go func() {
		result <- Serve(ctx, h.ds, ServeOptions{Listen: "0", Token: token, Ready: func(addr string) { ready <- addr }})
		close(ready)
	}()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	t.Cleanup(func() { _ = stop() })
	if address = <-ready; !strings.HasPrefix(address, "127.0.0.1:") {
		t.Fatalf("listening on %q: %v", address, stop())
	}
	return address, stop
}

func status(t *testing.T, req *http.Request) int {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}}
	resp, err := client.Do(req)
	if err != nil {
		t.Error(err)
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func TestServe(t *testing.T) {
	h, folder := setUp(t)
	address, _ := serve(t, h, "secret")
	folder.Upload("a.csv", "a")
	event := events.Encode("b", "log/a.csv")
	for _, c := range []struct {
		method, path, authorization, body string
		want                              int
	}{
		{"GET", "/healthz", "", "", 200},
		{"POST", "/events", "", event, 401},
		{"POST", "/events", "Bearer secre", event, 401},
		{"GET", "/events", "Bearer secret", "", 405},
		{"OPTIONS", "/events", "", "", 401},
		{"OPTIONS", "/events?token=secret", "", "", 200},
		{"POST", "/events?token=secre", "", event, 401},
		{"POST", "/events?token=secret", "", event, 200},
		{"POST", "/events", "Bearer secret", "{", 400},
		{"POST", "/events", "Bearer secret", strings.Repeat(" ", maxBody+1), 413},
		{"POST", "/events", "Bearer secret", event, 200},
	} {
		req, _ := http.NewRequestWithContext(t.Context(), c.method, "http://"+address+c.path, strings.NewReader(c.body))
		req.Header.Set("Authorization", c.authorization)
		if got := status(t, req); got != c.want {
			t.Errorf("%s %s with %q: got %d, want %d", c.method, c.path, c.authorization, got, c.want)
		}
	}
	folder.Expect(1, "a")
}

func TestOnlyLoopbackNeedsNoToken(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:80"} {
		if _, err := listenAddress(ServeOptions{Listen: address}); err == nil || !strings.Contains(err.Error(), "needs a bearer token") {
			t.Errorf("%s with no token: got %v", address, err)
		}
		if _, err := listenAddress(ServeOptions{Listen: address, Token: "secret"}); err != nil {
			t.Error(err)
		}
	}
	for given, want := range map[string]string{"": "127.0.0.1:8080", "90": "127.0.0.1:90", "[::1]:90": "[::1]:90"} {
		if got, err := listenAddress(ServeOptions{Listen: given}); got != want {
			t.Errorf("%q: got %q, %v", given, got, err)
		}
	}
}

func TestServeDrains(t *testing.T) {
	h, folder := setUp(t)
	address, stop := serve(t, h, "")
	folder.Upload("a.csv", "a")

	// The server asks for the body once its handler is running, and gets it once it is stopping.
	body, send := io.Pipe()
	handling, answered := make(chan struct{}), make(chan int)
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(handling) }})
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/events", body)
	req.Header.Set("Expect", "100-continue")
	go func() { answered <- status(t, req) }()
	<-handling
	go func() { _ = stop() }()
	triggertest.Await(t, "the listener to close", func() bool {
		conn, err := net.Dial("tcp", address)
		return err != nil || conn.Close() != nil
	})
	_, _ = io.WriteString(send, events.Encode("b", "log/a.csv"))
	_ = send.Close()
	if got, err := <-answered, stop(); got != http.StatusOK || err != nil {
		t.Errorf("got status %d, and Serve returned %v", got, err)
	}
	folder.Expect(1, "a")
}

func TestWaitingRequestsShareACommit(t *testing.T) {
	for _, c := range []struct {
		timeout         time.Duration
		batches, status []int
	}{
		{0, []int{1, 1, 3}, []int{200, 200, 200, 503, 200}},
		{90 * time.Second, []int{1, 1}, []int{200, 200, 503, 503, 503}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var batches []int
			hook := &webhook{ctx: t.Context(), timeout: c.timeout, running: make(chan struct{}, maxRunning)}
			hook.index = func(_ context.Context, messages []events.Message) []error {
				time.Sleep(time.Minute)
				mu.Lock()
				defer mu.Unlock()
				batches = append(batches, len(messages))
				errs := make([]error, len(messages))
				for i, m := range messages {
					if m.Objects[0].Key == "bad" {
						errs[i] = errors.New("a passing fault")
					}
				}
				return errs
			}
			got := make([]int, 5)
			var requests sync.WaitGroup
			for i, key := range []string{"a", "b", "c", "bad", "e"} {
				requests.Go(func() {
					w := httptest.NewRecorder()
					hook.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(events.Encode("b", key))))
					got[i] = w.Code
				})
				synctest.Wait()
			}
			requests.Wait()
			if !slices.Equal(batches, c.batches) || !slices.Equal(got, c.status) {
				t.Errorf("with a timeout of %v: got batches %v and statuses %v", c.timeout, batches, got)
			}
		})
	}
}

func TestBodiesShareALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hook := &webhook{ctx: t.Context(), running: make(chan struct{}, 1)}
		hook.index = func(_ context.Context, messages []events.Message) []error { return make([]error, len(messages)) }
		padding, finish := strings.Repeat(" ", 5<<20), make(chan struct{})
		post := func() *httptest.ResponseRecorder {
			rest, sender := io.Pipe()
			go func() { <-finish; _ = sender.Close() }()
			reply := httptest.NewRecorder()
			body := io.MultiReader(strings.NewReader(events.Encode("b", "a")), strings.NewReader(padding), rest)
			go hook.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/events", body))
			synctest.Wait()
			return reply
		}
		var replies []*httptest.ResponseRecorder
		for range 20 {
			replies = append(replies, post())
		}
		if held := hook.held.Load(); held > maxBodies {
			t.Errorf("waiting senders hold %d bytes", held)
		}
		close(finish)
		synctest.Wait()
		codes := map[int]int{}
		for _, reply := range replies {
			codes[reply.Code]++
		}
		if codes[200] != 12 || codes[503] != 8 || hook.held.Load() != 0 || post().Code != 200 {
			t.Errorf("the replies were %v, and %d bytes are still held", codes, hook.held.Load())
		}
	})
}
