package doorbell

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	rings   *prometheus.CounterVec
	unheard prometheus.Counter
	clients prometheus.Gauge
	looks   prometheus.Gauge
}

func newMetrics(reg prometheus.Registerer) metrics {
	return metrics{
		rings: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_doorbell_rings_total", Help: "Doorbells that were sent.",
		}, []string{"reason"}),
		unheard: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_doorbell_rings_unheard_total", Help: "Doorbells with no claim and no acknowledgement in 15 minutes.",
		}),
		clients: promauto.With(reg).NewGauge(prometheus.GaugeOpts{
			Name: "switchboard_doorbell_clients", Help: "MCP event streams that are open on this replica.",
		}),
		looks: promauto.With(reg).NewGauge(prometheus.GaugeOpts{
			Name: "switchboard_doorbell_looks_pending", Help: "Checks for doorbells that are due, waiting or running on this replica.",
		}),
	}
}
