package hook

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// What became of a notification. A dropped one was left to the catch-up.
const (
	delivered = "delivered"
	failed    = "failed"
	dropped   = "dropped"
)

// What can happen to a subscription. One that is unverified was never made.
const (
	stepCreated      = "created"
	stepRefreshed    = "refreshed"
	stepUnverified   = "unverified"
	stepUnsubscribed = "unsubscribed"
	stepExpired      = "expired"
	stepTerminated   = "terminated"
)

type metrics struct {
	notifications, attempts, disabled, subscriptions *prometheus.CounterVec
	inMemory                                         prometheus.Gauge
	wake                                             prometheus.Histogram
}

func newMetrics(reg prometheus.Registerer) metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(reg).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := metrics{
		notifications: counter("switchboard_notify_hook_notifications_total", "Notifications for hooks, by what became of them.", "type", "outcome"),
		attempts:      counter("switchboard_notify_hook_attempts_total", "Calls to hooks: ok, or the class of the failure.", "result"),
		disabled:      counter("switchboard_notify_hooks_disabled_total", "Hooks that were disabled.", "reason"),
		subscriptions: counter("switchboard_notify_hook_subscriptions_total", "Steps of MCP Events subscriptions.", "step"),
		inMemory: promauto.With(reg).NewGauge(prometheus.GaugeOpts{
			Name: "switchboard_notify_hook_notifications_held", Help: "Notifications in this replica's memory: waiting their turn, or under way.",
		}),
		wake: promauto.With(reg).NewHistogram(prometheus.HistogramOpts{
			Name: "switchboard_notify_hook_wake_seconds", Help: "From a todo becoming ready to its hook's 2xx.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 16),
		}),
	}
	// A series that appears only with its first event hides that event from increase().
	for _, kind := range []string{typeReady, typeBacklog} {
		for _, outcome := range []string{delivered, failed, dropped} {
			m.notifications.WithLabelValues(kind, outcome)
		}
	}
	for _, reason := range []string{byFailures, byGone, byOwner} {
		m.disabled.WithLabelValues(reason)
	}
	for _, step := range []string{stepCreated, stepRefreshed, stepUnverified, stepUnsubscribed, stepExpired, stepTerminated} {
		m.subscriptions.WithLabelValues(step)
	}
	m.attempts.WithLabelValues("ok")
	return m
}
