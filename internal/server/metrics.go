package server

import (
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"vorodb/exec"
)

// statementTimer returns an exec.Config.Observe that feeds a histogram.
func statementTimer(registry *prometheus.Registry) func(took time.Duration, failed bool) {
	durations := promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "vorodb_statement_duration_seconds", Help: "Time taken by statements.", Buckets: prometheus.ExponentialBuckets(25e-6, 4, 11),
	}, []string{"result"})
	succeeded, failures := durations.WithLabelValues("ok"), durations.WithLabelValues("error")
	return func(took time.Duration, failed bool) {
		if failed {
			failures.Observe(took.Seconds())
		} else {
			succeeded.Observe(took.Seconds())
		}
	}
}

// serveMetrics answers GET /metrics at an address, until it is closed.
func serveMetrics(address string, registry *prometheus.Registry, sql *exec.Server) (*http.Server, error) {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics, engine := promauto.With(registry), sql.Engine()
	gauge := func(name, help string, value func() int64) {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{Namespace: "vorodb", Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("sessions", "Open sessions.", func() int64 { return int64(sql.Stats().Sessions) })
	gauge("query_memory_bytes", "Memory that queries hold.", func() int64 { return sql.Stats().QueryMemory })
	gauge("cache_bytes", "Pages that the cache holds.", func() int64 { return engine.CacheStats().CachedBytes })
	gauge("cache_capacity_bytes", "What the cache may hold.", func() int64 { return engine.CacheStats().CacheBytes })
	gauge("page_files", "Open page files.", func() int64 { return int64(engine.CacheStats().OpenFiles) })
	gauge("index_builds", "Index builds that sessions are running.", func() int64 { return int64(len(engine.Builds())) })
	metrics.NewCounterFunc(prometheus.CounterOpts{Name: "vorodb_pages_read_total", Help: "Pages read from disk."},
		func() float64 { return float64(engine.CacheStats().PagesRead) })

	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	server := &http.Server{Addr: listener.Addr().String(), Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	go server.Serve(listener) //nolint:errcheck // it fails only once it is closed
	return server, nil
}
