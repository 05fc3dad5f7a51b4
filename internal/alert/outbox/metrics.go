package outbox

import (
	"context"
	"time"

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
	reg.MustRegister(heldGauge{d})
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

const scrapeTimeout = 5 * time.Second

var heldDesc = prometheus.NewDesc("switchboard_quiet_hours_held_events", "Events that sinks' quiet hours hold, once for each sink.", nil, nil)

// heldGauge is left out if its query fails, since a zero would pass for calm.
type heldGauge struct{ db *db.DB }

func (heldGauge) Describe(ch chan<- *prometheus.Desc) { ch <- heldDesc }

func (g heldGauge) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	// A deleted sink's rows stay until they are pruned.
	held, err := db.Value[int](ctx, g.db, `SELECT COALESCE(SUM(count), 0) FROM notifications n
		WHERE quiet AND (SELECT enabled FROM sinks WHERE id = n.sink_id)`)
	if err == nil {
		ch <- prometheus.MustNewConstMetric(heldDesc, prometheus.GaugeValue, float64(held))
	}
}
