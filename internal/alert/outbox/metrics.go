package outbox

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/alert/sink"
)

type metrics struct {
	messages *prometheus.CounterVec
	busy     prometheus.Gauge
}

func newMetrics(reg prometheus.Registerer) metrics {
	m := metrics{
		messages: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_notifications_total", Help: "Calls to sinks, by what became of their message.",
		}, []string{"kind", "outcome"}),
		busy: promauto.With(reg).NewGauge(prometheus.GaugeOpts{
			Name: "switchboard_notification_senders_busy", Help: "Sinks that are being sent to, and looks for more that are under way.",
		}),
	}
	// A series that appears only with its first event hides that event from increase().
	for _, kind := range sink.Names() {
		for _, outcome := range []string{stateSent, statePartial, stateUndeliverable, outcomeRetry} {
			m.messages.WithLabelValues(kind, outcome)
		}
	}
	return m
}
