package digest

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	runs, unavailable *prometheus.CounterVec
	cairnFailures     prometheus.Counter
	busy              prometheus.Gauge
	took              prometheus.Histogram
}

func newMetrics(reg prometheus.Registerer) metrics {
	m := metrics{
		runs: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_digests_total", Help: "Scheduled digests, by what became of them.",
		}, []string{"outcome"}),
		unavailable: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_digest_sections_unavailable_total", Help: "Sections whose query failed or timed out, in previews too.",
		}, []string{"section"}),
		cairnFailures: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_digest_cairn_failures_total", Help: "Digests that Cairn did not take.",
		}),
		busy: promauto.With(reg).NewGauge(prometheus.GaugeOpts{
			Name: "switchboard_digests_in_progress", Help: "Scheduled digests that this replica is building or publishing.",
		}),
		took: promauto.With(reg).NewHistogram(prometheus.HistogramOpts{
			Name: "switchboard_digest_build_seconds", Help: "The time that a report's queries took.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}),
	}
	for _, outcome := range []string{outcomeSent, outcomeQuiet, outcomeNoSink} {
		m.runs.WithLabelValues(outcome)
	}
	return m
}
