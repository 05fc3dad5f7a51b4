package outbox

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
)

type metrics struct {
	messages *prometheus.CounterVec
	busy     prometheus.Gauge
	failing  prometheus.Gauge
}

func newMetrics(reg prometheus.Registerer, d *db.DB) metrics {
	reg.MustRegister(db.Gauge("switchboard_quiet_hours_held_events", "Events that sinks' quiet hours hold, once for each sink.", func(ctx context.Context) (int, error) {
		// A deleted sink's rows stay until they are pruned.
		return db.Value[int](ctx, d, `SELECT COALESCE(SUM(count), 0) FROM notifications n
			WHERE quiet AND (SELECT enabled FROM sinks WHERE id = n.sink_id)`)
	}))
	m := metrics{
		messages: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_notifications_total", Help: "Calls to sinks, by what became of their message.",
		}, []string{"kind", "outcome"}),
		failing: promauto.With(reg).NewGauge(prometheus.GaugeOpts{
			Name: "switchboard_sinks_failing", Help: "Enabled sinks whose messages are undeliverable, or have failed for an hour.",
		}),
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
