package blobstore

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
)

func TestTheFirstRequestMakesConnectionsForABurst(t *testing.T) {
	for _, secure := range []bool{false, true} {
		var connections, burst sync.WaitGroup
		var opened atomic.Int32
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/burst" { // none is answered until all have come, so each has its own connection
				burst.Done()
				burst.Wait()
			}
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew && opened.Add(1) <= sparesAtFirst {
				connections.Done()
			}
		}
		connections.Add(sparesAtFirst)
		map[bool]func(){false: server.Start, true: server.StartTLS}[secure]()
		client := &http.Client{Transport: withSpares(fitTransport(server.Client().Transport.(*http.Transport).Clone(), Options{Concurrency: 64}))}
		get := func(path string) {
			response, err := client.Get(server.URL + path)
			if err != nil {
				t.Error(err)
				return
			}
			response.Body.Close()
		}
		get("/first")
		connections.Wait() // all are made, though there has been one request
		burst.Add(sparesAtFirst)
		var requests sync.WaitGroup
		for range sparesAtFirst {
			requests.Go(func() { get("/burst") })
		}
		requests.Wait()
		if server.Close(); opened.Load() > 2*sparesAtFirst-1 {
			t.Errorf("%d connections were opened", opened.Load())
		}
	}
}
