package blobstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

// A lookup's last round trip has more requests than its first. Over HTTP/1 each needs a connection,
// so it would wait a second time for handshakes, unless those connections are made along with the first.
const (
	sparesAtFirst = 12
	spareLifetime = 2 * time.Second // well before a store closes a connection that is idle
)

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// withSpares makes a transport's first connection several.
func withSpares(t *http.Transport) *http.Transport {
	plain := t.DialContext
	t.DialContext = sparing(plain)
	t.DialTLSContext = sparing(func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout+t.TLSHandshakeTimeout)
		defer cancel()
		dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: connectTimeout}, Config: cmp.Or(t.TLSClientConfig, &tls.Config{MinVersion: tls.VersionTLS12})}
		return dialer.DialContext(ctx, network, address)
	})
	return t
}

// sparing returns a dial that, when first called, makes spare connections to that address for its next calls.
func sparing(dial dialFunc) dialFunc {
	type result struct {
		conn net.Conn
		err  error
	}
	var once sync.Once
	var first string
	spares := make(chan chan result, sparesAtFirst) // each may still be on its way
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		once.Do(func() {
			first = address
			for range sparesAtFirst {
				spare := make(chan result, 1)
				spares <- spare
				go func() {
					conn, err := dial(context.Background(), network, address)
					spare <- result{conn, err}
				}()
			}
			close(spares)
			time.AfterFunc(spareLifetime, func() {
				for spare := range spares {
					go func() {
						if unused := <-spare; unused.err == nil {
							_ = unused.conn.Close()
						}
					}()
				}
			})
		})
		if address == first {
			if spare, left := <-spares; left {
				made := <-spare // the transport dials on a goroutine of its own, and keeps what a request no longer needs
				return made.conn, made.err
			}
		}
		return dial(ctx, network, address)
	}
}
