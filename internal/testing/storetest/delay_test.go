package storetest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestDelayCountsChains(t *testing.T) {
	var together sync.WaitGroup
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		together.Done()
		together.Wait()
		_, _ = io.WriteString(w, "12345")
	}))
	defer target.Close()
	p := Delay(target.URL, time.Millisecond)
	defer p.Close()
	for _, burst := range []int{3, 1} {
		together.Add(burst)
		var clients sync.WaitGroup
		for range burst {
			clients.Go(func() {
				resp, err := unpooledClient().Get(p.Endpoint)
				if err != nil {
					t.Error(err)
					return
				}
				defer resp.Body.Close()
				_, _ = io.Copy(io.Discard, resp.Body)
			})
		}
		clients.Wait()
	}
	if p.Requests() != 4 || p.RoundTrips() != 2 || p.Bytes() != 20 {
		t.Errorf("counted %d requests, %d round trips and %d bytes", p.Requests(), p.RoundTrips(), p.Bytes())
	}
	if p.Reset(); p.Requests() != 0 {
		t.Error("Reset kept the counts")
	}
}

func TestSpeedLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &countingWriter{ResponseWriter: httptest.NewRecorder(), proxy: new(Proxy), traffic: new(traffic), speed: 1000}
		began := time.Now()
		for range 4 {
			_, _ = w.Write(make([]byte, 500))
		}
		if took := time.Since(began); took != 2*time.Second {
			t.Errorf("2,000 bytes at 1,000 a second took %v", took)
		}
	})
}
