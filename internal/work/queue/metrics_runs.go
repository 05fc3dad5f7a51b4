package queue

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/platform/money"
)

// maxEndpointLabels bounds the series that owners can make by vending endpoints.
const maxEndpointLabels = 200

// runMetrics counts what runs report, by endpoint. One whose runs have
// reported no cost has no series for it, since a zero would pass for free.
type runMetrics struct {
	priced, dollars, tokens *prometheus.CounterVec

	mu    sync.Mutex
	slugs map[string]bool
}

func newRunMetrics(reg prometheus.Registerer) *runMetrics {
	counter := func(name, help string, more ...string) *prometheus.CounterVec {
		return promauto.With(reg).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"endpoint"}, more...))
	}
	return &runMetrics{
		priced:  counter("switchboard_runs_with_cost_total", "Claims that have reported a cost. That of the rest is unknown."),
		dollars: counter("switchboard_run_cost_dollars_total", "What runs have reported as their cost."),
		tokens:  counter("switchboard_run_tokens_total", "Tokens that runs have reported.", "direction"),
		slugs:   map[string]bool{},
	}
}

func (m *runMetrics) label(slug string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.slugs[slug] {
		if len(m.slugs) == maxEndpointLabels {
			return otherLabel
		}
		m.slugs[slug] = true
	}
	return slug
}

func (m *runMetrics) used(slug string, before, now, rise usage) {
	label := m.label(slug)
	if now.cost != before.cost {
		m.dollars.WithLabelValues(label).Add(money.USD(rise.cost).Dollars())
		if before.cost == unknownCost {
			m.priced.WithLabelValues(label).Inc()
		}
	}
	m.tokens.WithLabelValues(label, "input").Add(float64(rise.inputTokens))
	m.tokens.WithLabelValues(label, "output").Add(float64(rise.outputTokens))
}
