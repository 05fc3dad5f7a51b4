package intake

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

type metrics struct {
	deliveries *prometheus.CounterVec
	decisions  *prometheus.CounterVec
	latency    prometheus.Histogram
	// logRefusal keeps strangers from filling the log. The counter misses none.
	logRefusal *rate.Sometimes
}

func newMetrics(reg prometheus.Registerer, history *event.History) metrics {
	reg.MustRegister(db.Gauge("switchboard_quarantined_events", "Deliveries that wait for their owner in quarantine.", history.Quarantined))
	m := metrics{
		deliveries: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_webhook_deliveries_total", Help: "Deliveries to ingest URLs, by what became of them.",
		}, []string{"provider", "verdict"}),
		decisions: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_routing_decisions_total", Help: "Steps added to events' traces, by their stage.",
		}, []string{"stage"}),
		latency: promauto.With(reg).NewHistogram(prometheus.HistogramOpts{
			Name: "switchboard_ingest_duration_seconds", Help: "From an accepted delivery's headers to its commit.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 15),
		}),
		logRefusal: &rate.Sometimes{First: 20, Interval: time.Second},
	}
	for _, stage := range []event.Stage{event.RuleFault, event.Reading, event.Extract} {
		m.decisions.WithLabelValues(string(stage)) // so that increase() sees the first
	}
	return m
}

func (m metrics) accepted(provider string, r Receipt, took time.Duration) {
	verdict := "accepted"
	switch {
	case r.repeat:
		verdict = "duplicate"
	case r.Dropped:
		verdict = "dropped"
	case r.Quarantined:
		verdict = "quarantined"
	}
	m.deliveries.WithLabelValues(provider, verdict).Inc()
	m.latency.Observe(took.Seconds())
}

func (m metrics) refused(provider string, code fault.Code) {
	m.deliveries.WithLabelValues(provider, string(code)).Inc()
}
