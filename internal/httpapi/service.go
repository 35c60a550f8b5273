// Package httpapi answers queries over HTTP, and serves the search page. openapi.json
// describes its routes, and docs/service.md how to run it. It never writes to a store.
//
// What callers look for may be personal, so no part of a request is logged or made a metric's
// label. Nor is an error's text, which may quote the request.
package httpapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/query"
)

// Options configure a Service.
type Options struct {
	// Token is the bearer token that callers must have. With none, the service must
	// listen on loopback, and takes only requests that are addressed to it there.
	Token string
	// Authenticated says that something in front has checked each caller, so no token is asked for.
	Authenticated bool
	Limits        Limits
	Logger        *slog.Logger
}

// A Service is the http.Handler of one dataset.
type Service struct {
	ds *chunkdex.Dataset
	Options

	routes           map[string]route
	metrics          *metrics
	sharing          *query.Sharing
	statuses         *syncx.Sharer[*syncx.Future[*chunkdex.Status]]
	running, waiting *semaphore.Weighted
	bulk             *semaphore.Weighted
}

// A route's work returns an error only if it has sent nothing.
type route struct {
	method string
	kind   routeKind
	work   func(context.Context, *exchange) error
}

type routeKind int

const (
	public  routeKind = iota // the same for every dataset
	private                  // takes the token
	reading                  // takes the token, and a turn to read the store
)

// New returns the service of a dataset, which was opened with opts.Limits.Staleness.
func New(ds *chunkdex.Dataset, opts Options) *Service {
	opts.Limits, opts.Logger = opts.Limits.orDefaults(), cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	s := &Service{
		ds: ds, Options: opts, metrics: newMetrics(),
		sharing: query.NewSharing(), statuses: syncx.NewSharer[*syncx.Future[*chunkdex.Status]](1),
		running: semaphore.NewWeighted(opts.Limits.Queries), waiting: semaphore.NewWeighted(waitingPerQuery * opts.Limits.Queries),
		bulk: semaphore.NewWeighted(max(opts.Limits.Queries/queriesPerBulk, 1)),
	}
	s.routes = map[string]route{
		"/v1/lookup":  {http.MethodPost, reading, s.lookup},
		"/v1/locate":  {http.MethodPost, reading, s.locate},
		"/v1/explain": {http.MethodPost, reading, s.explain},
		"/v1/status":  {http.MethodGet, reading, s.status},
		"/v1/columns": {http.MethodGet, reading, s.columns},
		"/v1/about":   {http.MethodGet, reading, s.about},
		"/metrics":    {http.MethodGet, private, s.metrics.serve},
	}
	addFiles(s.routes)
	return s
}

// An exchange is one request and its answer.
type exchange struct {
	w http.ResponseWriter
	r *http.Request

	status  int
	outcome string // for the log and the metrics: a word of the service's own
	rows    int64
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	x := &exchange{w: w, r: r, status: http.StatusOK, outcome: "ok"}
	path := r.URL.Path
	route, known := s.routes[path]
	if !known {
		path = "other"
	}
	if err := s.serve(x, route); err != nil {
		x.refuse(failureOf(err))
	}
	if known && route.kind != reading && x.status == http.StatusOK {
		return
	}
	took := time.Since(began)
	s.metrics.record(path, x, took)
	level := slog.LevelInfo
	if x.status >= http.StatusInternalServerError {
		level = slog.LevelError
	}
	s.Logger.Log(r.Context(), level, "answered", "route", path, "status", x.status, "outcome", x.outcome, "rows", x.rows, "ms", took.Milliseconds())
}

func (s *Service) serve(x *exchange, route route) error {
	switch {
	case s.Token == "" && !s.Authenticated && !isLocal(x.r):
		return refusal(http.StatusForbidden, "foreign", "with no token, the service answers only requests to localhost that no other site's page sent")
	case route.work == nil:
		return refusal(http.StatusNotFound, "no-route", "there is no such route; /openapi.json lists them")
	case route.kind != public && s.Token != "" && !hasToken(x.r, s.Token):
		x.w.Header().Set("WWW-Authenticate", "Bearer")
		return refusal(http.StatusUnauthorized, "unauthorized", "the bearer token is missing or wrong")
	case x.r.Method != route.method && (x.r.Method != http.MethodHead || route.method != http.MethodGet):
		x.w.Header().Set("Allow", route.method)
		return refusal(http.StatusMethodNotAllowed, "bad-method", "this route takes "+route.method)
	case route.kind != reading:
		return route.work(x.r.Context(), x)
	case x.r.URL.RawQuery != "":
		return refusal(http.StatusBadRequest, badRequest, "options go in the body, and never in the URL, which proxies log")
	}
	if !s.takeTurn(x.r.Context()) {
		x.w.Header().Set("Retry-After", "1")
		return cmp.Or(x.r.Context().Err(), refusal(http.StatusTooManyRequests, "busy", "too many queries are running; try again in a second"))
	}
	defer s.running.Release(1)
	s.metrics.running.Inc()
	defer s.metrics.running.Dec()

	tooLong := refusal(http.StatusGatewayTimeout, "max-time", fmt.Sprintf("the query was stopped at the service's limit of %v", s.Limits.Time))
	ctx, cancel := context.WithTimeoutCause(blobstore.WithMeter(s.sharing.Enter(x.r.Context()), &s.metrics.store), s.Limits.Time, tooLong)
	defer cancel()
	return explained(ctx, route.work(ctx, x))
}

// takeTurn reports whether the request may run, after a short wait if there is room for it to wait.
func (s *Service) takeTurn(ctx context.Context) bool {
	if s.running.TryAcquire(1) {
		return true
	}
	if !s.waiting.TryAcquire(1) {
		return false
	}
	defer s.waiting.Release(1)
	ctx, cancel := context.WithTimeout(ctx, mostWait)
	defer cancel()
	return s.running.Acquire(ctx, 1) == nil
}

func hasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token)) // so that time does not tell the length
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// isLocal reports whether a request names this machine, and comes from no page but the service's own.
// Any site can make a browser send to loopback, and can read the answer if it points its own name there.
func isLocal(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if address, _ := netip.ParseAddr(host); !address.IsLoopback() && !strings.EqualFold(host, "localhost") {
		return false
	}
	origin, sent := r.Header["Origin"]
	return !sent || len(origin) == 1 && strings.EqualFold(origin[0], "http://"+r.Host)
}
