package trigger

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/base/advice"
)

// drainTime is within the 30 seconds that Kubernetes allows after SIGTERM.
const drainTime = 25 * time.Second

// ServeOptions configure [Serve].
type ServeOptions struct {
	// Listen is HOST:PORT, or a bare port on loopback. The default is 127.0.0.1:8080.
	Listen string
	// Token, if set, must be each event's bearer token. Only loopback can do without one.
	Token string
	// Maintain, if not zero, is the time between runs of [Handler.Maintain]. The first is at the start.
	Maintain time.Duration
	Logger   *slog.Logger
	// Ready is called with the address once connections are accepted.
	Ready func(addr string)
	// Queries, if set, makes the handler of all other routes, which has its own token.
	// Events are then refused where they lack the token that they need, and the rest is served.
	Queries func(*net.TCPAddr) (http.Handler, error)
}

// Serve takes notifications at POST /events and answers GET /healthz. When ctx ends, it finishes
// the requests in hand and returns. Like the functions, it makes the index, and those that
// the environment defines, on first use.
func Serve(ctx context.Context, ds *chunkdex.Dataset, opts ServeOptions) error {
	address, err := listenAddress(opts)
	if err != nil {
		return err
	}
	log := cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	handler, err := New(ds, log)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()

	mux := http.NewServeMux()
	webhook := tokenFromURL(requireToken(opts.Token, handler.Webhook(work, 0)))
	if bound := listener.Addr().(*net.TCPAddr); opts.Queries != nil {
		queries, err := opts.Queries(bound)
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		if mux.Handle("/", queries); opts.Token == "" {
			webhook = localSendersOnly(bound, webhook)
		}
	}
	mux.Handle("POST /events", webhook)
	mux.Handle("OPTIONS /events", webhook) // Event Grid's handshake for CloudEvents
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	server := &http.Server{
		Handler:     mux,
		ReadTimeout: drainTime - 5*time.Second,
		IdleTimeout: 2 * time.Minute,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	if opts.Ready != nil {
		opts.Ready(listener.Addr().String())
	}
	if opts.Maintain > 0 {
		var maintaining sync.WaitGroup
		defer maintaining.Wait()
		scheduled, stop := context.WithCancel(ctx)
		defer stop()
		maintaining.Go(func() { handler.maintainEvery(scheduled, opts.Maintain) })
	}
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}

	// What is abandoned is answered with an error, so its sender tries again.
	defer time.AfterFunc(drainTime, abandon).Stop()
	limit, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime+3*time.Second)
	defer cancel()
	if server.Shutdown(limit) != nil {
		err = server.Close()
	}
	<-stopped
	return err
}

func listenAddress(opts ServeOptions) (string, error) {
	address := cmp.Or(opts.Listen, "8080")
	if strings.Trim(address, "0123456789") == "" {
		address = "127.0.0.1:" + address
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return "", fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	if !resolved.IP.IsLoopback() && opts.Token == "" && opts.Queries == nil {
		return "", advice.With(advice.SetToken,
			fmt.Errorf("other machines could reach %s, so unlike 127.0.0.1:%d it needs a bearer token", address, resolved.Port))
	}
	return resolved.String(), nil
}

// tokenFromURL lets ?token= stand for the bearer token, since a subscription of Event Grid keeps its secret in its URL.
func tokenFromURL(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token := r.URL.Query().Get("token"); token != "" {
			r = r.Clone(r.Context())
			r.Header.Set("Authorization", "Bearer "+token)
		}
		next.ServeHTTP(w, r)
	})
}

func requireToken(token string, next http.Handler) http.Handler {
	if token == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "the bearer token is missing or wrong", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// localSendersOnly guards events that have no token: other machines and browsers cannot send them.
func localSendersOnly(bound *net.TCPAddr, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !bound.IP.IsLoopback() || r.Header.Get("Origin") != "" {
			http.Error(w, "events are off for this sender, since CHUNKDEX_TOKEN is not set", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
