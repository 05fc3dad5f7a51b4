package queue

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// canceledByOwner is the label for a canceled todo that has no cause.
const canceledByOwner = "owner"

type metrics struct {
	gauges                               *gauges
	runs                                 *runMetrics
	budgetsReached                       prometheus.Counter
	looks, leasesExpired, subjectsCapped prometheus.Counter
	leasesSpared, lateResults            prometheus.Counter
	briefsLeftOut                        prometheus.Counter
	deadLetters, waits, canceled         *prometheus.CounterVec
}

func newMetrics(q *Queue, reg prometheus.Registerer) metrics {
	m := metrics{
		gauges: &gauges{q: q, history: map[state.State]counted{}},
		runs:   newRunMetrics(reg),
		budgetsReached: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_budgets_reached_total", Help: "Times that an endpoint spent its max_cost_per_day.",
		}),
		looks: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_claim_looks_total", Help: "Times that claim_next looked for work: once per call, and once each time a waiting one was woken.",
		}),
		leasesExpired: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_todo_leases_expired_total", Help: "Leases that lapsed before their attempt ended.",
		}),
		leasesSpared: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_todo_leases_spared_total", Help: "Times that a lease was extended because of an outage of the server.",
		}),
		lateResults: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_todo_late_results_total", Help: "Results that were taken after their lease had lapsed.",
		}),
		briefsLeftOut: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_briefs_left_out_total", Help: "Times that a todo came without its brief, since other large payloads held the memory.",
		}),
		deadLetters: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_todo_dead_letters_total", Help: "Todos that became dead letters.",
		}, []string{"cause"}),
		waits: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_todo_waits_total", Help: "Times that a todo began to wait.",
		}, []string{"cause"}),
		canceled: promauto.With(reg).NewCounterVec(prometheus.CounterOpts{
			Name: "switchboard_todos_canceled_total", Help: "Todos that were canceled.",
		}, []string{"cause"}),
		subjectsCapped: promauto.With(reg).NewCounter(prometheus.CounterOpts{
			Name: "switchboard_subjects_capped_total", Help: "Times that a subject reached its endpoint's cap, or was stopped at it.",
		}),
	}
	reg.MustRegister(m.gauges)
	promauto.With(reg).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "switchboard_workers_listening", Help: "Claims that are waiting for work on this replica.",
	}, func() float64 { return float64(q.waiters.count()) })
	for _, cause := range []wire.Cause{wire.AttemptsExhausted, wire.FailedForGood, wire.LeaseExpired, wire.EndpointRevoked, wire.PayloadDamaged, wire.PostponedTooLong} {
		m.deadLetters.WithLabelValues(string(cause))
	}
	for _, cause := range []wire.Cause{wire.ForSubject, wire.Debounce, wire.Postponed, wire.Scheduled, wire.SubjectCap} {
		m.waits.WithLabelValues(string(cause))
	}
	for _, cause := range []wire.Cause{wire.Superseded, wire.Withdrawn, wire.Dismissed, canceledByOwner} {
		m.canceled.WithLabelValues(string(cause))
	}
	return m
}
