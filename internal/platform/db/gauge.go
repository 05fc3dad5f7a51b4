package db

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// ScrapeTimeout bounds the queries of one collector.
const ScrapeTimeout = 5 * time.Second

// Gauge asks for a count at each scrape. If that fails it is left out, since a zero would pass for calm.
func Gauge(name, help string, count func(context.Context) (int, error)) prometheus.Collector {
	return gauge{prometheus.NewDesc(name, help, nil, nil), count}
}

type gauge struct {
	desc  *prometheus.Desc
	count func(context.Context) (int, error)
}

func (g gauge) Describe(ch chan<- *prometheus.Desc) { ch <- g.desc }

func (g gauge) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), ScrapeTimeout)
	defer cancel()
	if n, err := g.count(ctx); err == nil {
		ch <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, float64(n))
	}
}
