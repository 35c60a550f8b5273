package httpapi

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/chunkdex/chunkdex/blobstore"
)

type metrics struct {
	store    blobstore.Meter
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	rows     prometheus.Counter
	running  prometheus.Gauge
	handler  http.Handler
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	m := &metrics{
		requests: add.NewCounterVec(prometheus.CounterOpts{Name: "chunkdex_requests_total", Help: "Requests that have been answered."}, []string{"route", "status", "outcome"}),
		seconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "chunkdex_request_duration_seconds", Help: "Time from a request to the end of its answer.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}, []string{"route"}),
		rows:    add.NewCounter(prometheus.CounterOpts{Name: "chunkdex_rows_total", Help: "Rows that have been sent."}),
		running: add.NewGauge(prometheus.GaugeOpts{Name: "chunkdex_running_queries", Help: "Queries that are running now."}),
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
	}
	add.NewCounterFunc(prometheus.CounterOpts{Name: "chunkdex_store_requests_total", Help: "Requests that queries have made of the store."},
		func() float64 { return float64(m.store.Requests()) })
	add.NewCounterFunc(prometheus.CounterOpts{Name: "chunkdex_store_bytes_total", Help: "Bytes that queries have read from the store."},
		func() float64 { return float64(m.store.Bytes()) })
	return m
}

func (m *metrics) record(route string, x *exchange, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(x.status), x.outcome).Inc()
	m.seconds.WithLabelValues(route).Observe(took.Seconds())
	m.rows.Add(float64(x.rows))
}

func (m *metrics) serve(_ context.Context, x *exchange) error {
	m.handler.ServeHTTP(x.w, x.r)
	return nil
}
