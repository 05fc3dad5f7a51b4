package queue

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

type metrics struct {
	gauges               *gauges
	looks, leasesExpired prometheus.Counter
	deadLetters          *prometheus.CounterVec
}

func newMetrics(q *Queue, reg prometheus.Registerer) metrics {
	m := metrics{
		gauges: &gauges{q: q, history: map[state.State]counted{}},
		looks: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_claim_looks_total", Help: "Times that claim_next looked for work: once per call, and once each time a waiting one was woken.",
		}),
		leasesExpired: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_todo_leases_expired_total", Help: "Leases that lapsed before their attempt ended.",
		}),
		deadLetters: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_todo_dead_letters_total", Help: "Todos that became dead letters.",
		}, []string{"cause"}),
	}
	reg.MustRegister(m.gauges)
	for _, cause := range []wire.Cause{wire.AttemptsExhausted, wire.FailedForGood, wire.LeaseExpired, wire.EndpointRevoked, wire.PayloadDamaged} {
		m.deadLetters.WithLabelValues(string(cause))
	}
	return m
}
