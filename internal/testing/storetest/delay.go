package storetest

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"time"
)

// Proxy stands in front of a store on loopback, delays each request as a
// distant store would, and counts what passes.
type Proxy struct {
	Endpoint string // http://127.0.0.1:PORT

	server    *httptest.Server
	transport *http.Transport

	mu         sync.Mutex
	traffic    *traffic
	connecting time.Duration
	speed      int64 // of each response, in bytes a second; 0 is no limit
}

type traffic struct {
	requests, bytes int64
	trips           int // the longest chain among the requests being or already answered
}

// Delay starts a proxy that holds each request for d and then passes it to
// target, which is http://HOST:PORT or HOST:PORT.
func Delay(target string, d time.Duration) *Proxy {
	p := &Proxy{traffic: new(traffic), transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}
	forward := &httputil.ReverseProxy{
		// The Host header stays as it is, since it is signed.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimSuffix(strings.TrimPrefix(target, "http://"), "/")
		},
		Transport: p.transport,
		ErrorLog:  log.New(io.Discard, "", 0),
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		counted := &countingWriter{ResponseWriter: w, proxy: p, traffic: p.traffic, trip: p.traffic.trips + 1, speed: p.speed}
		connected := r.Context().Value(acceptedKey{}).(time.Time).Add(p.connecting)
		p.traffic.requests++
		p.traffic.bytes += max(r.ContentLength, 0)
		p.mu.Unlock()
		select {
		case <-time.After(d + max(time.Until(connected), 0)):
			forward.ServeHTTP(counted, r)
		case <-r.Context().Done():
		}
	}))
	p.server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, acceptedKey{}, time.Now())
	}
	p.server.Start()
	p.Endpoint = p.server.URL
	return p
}

type acceptedKey struct{}

// DelayConnections makes a connection take requests only once it is d old, as the handshakes of TCP and TLS do.
func (p *Proxy) DelayConnections(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.connecting = d
}

// countingWriter counts before it writes, so a client that has its answer finds
// it counted.
type countingWriter struct {
	http.ResponseWriter
	proxy   *Proxy
	traffic *traffic
	trip    int
	speed   int64
	due     time.Time // when the body so far may have been sent
}

func (w *countingWriter) count(bytes int) {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()
	w.traffic.bytes += int64(bytes)
	w.traffic.trips = max(w.traffic.trips, w.trip)
}

func (w *countingWriter) WriteHeader(status int) {
	w.count(0)
	w.ResponseWriter.WriteHeader(status)
}

func (w *countingWriter) Write(p []byte) (int, error) {
	if w.speed > 0 {
		if w.due.IsZero() {
			w.due = time.Now()
		}
		w.due = w.due.Add(time.Duration(int64(len(p)) * int64(time.Second) / w.speed))
		time.Sleep(time.Until(w.due))
	}
	w.count(len(p))
	return w.ResponseWriter.Write(p)
}

// LimitSpeed holds the body of each later response to so many bytes a second.
func (p *Proxy) LimitSpeed(bytesPerSecond int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.speed = bytesPerSecond
}

func (p *Proxy) snapshot() traffic {
	p.mu.Lock()
	defer p.mu.Unlock()
	return *p.traffic
}

// Requests returns the number of requests since the last Reset.
func (p *Proxy) Requests() int64 { return p.snapshot().requests }

// Bytes returns the size of their bodies, in both directions.
func (p *Proxy) Bytes() int64 { return p.snapshot().bytes }

// RoundTrips returns the length of the longest chain of them in which each
// arrived after the one before was answered.
func (p *Proxy) RoundTrips() int { return p.snapshot().trips }

// Reset starts the counts again. Requests still in flight are left out.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traffic = new(traffic)
}

// Close stops the proxy.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
	p.transport.CloseIdleConnections()
}
