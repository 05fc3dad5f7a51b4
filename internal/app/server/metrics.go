package server

import (
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/platform/version"
)

// newRegistry starts with what describes the process. Each part adds its own.
func newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	prefixed := prometheus.WrapRegistererWithPrefix("switchboard_", registry)
	prefixed.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(prefixed).NewGauge(prometheus.GaugeOpts{
		Name: "build_info", Help: "Always 1. Its labels say which build this is.",
		ConstLabels: prometheus.Labels{"version": version.String(), "goversion": runtime.Version()},
	}).Set(1)
	return registry
}
