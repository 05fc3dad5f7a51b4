package server

import (
	"context"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/platform/version"
)

// Registry is where each part adds its metrics.
type Registry interface {
	prometheus.Registerer
	prometheus.Gatherer
}

// describeProcess adds the metrics of the process and its build, and returns the registry.
func describeProcess(registry Registry) Registry {
	prefixed := prometheus.WrapRegistererWithPrefix("switchboard_", registry)
	prefixed.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(prefixed).NewGauge(prometheus.GaugeOpts{
		Name: "build_info", Help: "Always 1. Its labels say which build this is.",
		ConstLabels: prometheus.Labels{"version": version.String(), "goversion": runtime.Version()},
	}).Set(1)
	return registry
}

var healthyDesc = prometheus.NewDesc("switchboard_healthy", "1 if this part of /healthz passes, and 0 if not.", []string{"part"}, nil)

// healthGauge checks at each scrape.
type healthGauge struct{ s *Server }

func (healthGauge) Describe(ch chan<- *prometheus.Desc) { ch <- healthyDesc }

func (g healthGauge) Collect(ch chan<- prometheus.Metric) {
	found, _ := g.s.checkup(context.Background()) // there is none if a check panicked
	for _, f := range found {
		value := 0.0
		if f.problem == "" {
			value = 1
		}
		ch <- prometheus.MustNewConstMetric(healthyDesc, prometheus.GaugeValue, value, f.part)
	}
}
