package queue

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/db"
)

const (
	// maxQueueLabels bounds the series that owners can make by naming queues.
	maxQueueLabels = 50
	otherQueues    = "__other__"
	scrapeTimeout  = 5 * time.Second
)

type metrics struct {
	looks, leasesExpired prometheus.Counter
	deadLetters          *prometheus.CounterVec
}

func newMetrics(q *Queue, reg prometheus.Registerer) metrics {
	reg.MustRegister(gauges{q})
	m := metrics{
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
	for _, cause := range []Cause{AttemptsExhausted, FailedForGood, LeaseLapsed, EndpointRevoked} {
		m.deadLetters.WithLabelValues(string(cause))
	}
	return m
}

var (
	todosDesc = prometheus.NewDesc("switchboard_queue_todos",
		"Stored todos.", []string{"queue", "state"}, nil)
	oldestDesc = prometheus.NewDesc("switchboard_queue_oldest_pending_seconds",
		"How long the oldest pending todo has waited, or 0.", []string{"queue"}, nil)
)

// gauges asks the database at each scrape. If that fails they are left out,
// since a zero would pass for calm.
type gauges struct{ q *Queue }

func (gauges) Describe(ch chan<- *prometheus.Desc) {
	ch <- todosDesc
	ch <- oldestDesc
}

func (g gauges) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	type group struct {
		queue  string
		state  state
		count  int
		oldest time.Time
	}
	// The inner grouping follows the index, which saves sorting every todo.
	groups, err := db.All(ctx, g.q.db, func(g *group) []any { return []any{&g.queue, &g.state, &g.count, &g.oldest} },
		`SELECT queue, state, CAST(SUM(n) AS BIGINT), MIN(oldest) FROM (
			SELECT queue, state, COUNT(*) AS n, MIN(ready_at) AS oldest FROM todos GROUP BY endpoint_id, state, queue
		) AS by_endpoint GROUP BY queue, state ORDER BY queue`)
	if err != nil {
		return
	}
	counts := map[string]map[string]int{}
	ages := map[string]time.Duration{}
	for _, group := range groups {
		label := group.queue
		if counts[label] == nil && len(counts) >= maxQueueLabels {
			label = otherQueues
		}
		if counts[label] == nil {
			counts[label] = map[string]int{}
			for _, s := range allStates {
				counts[label][s.public()] = 0
			}
		}
		counts[label][group.state.public()] += group.count
		if group.state == pending {
			ages[label] = max(ages[label], g.q.clock.Since(group.oldest))
		}
	}
	for label, byState := range counts {
		for name, n := range byState {
			ch <- prometheus.MustNewConstMetric(todosDesc, prometheus.GaugeValue, float64(n), label, name)
		}
		ch <- prometheus.MustNewConstMetric(oldestDesc, prometheus.GaugeValue, ages[label].Seconds(), label)
	}
}
