// Package silence notices work that never arrived: because the server was down, or because a sender stopped.
package silence

import (
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/work/forge"
)

// Config is what a Watch is made of.
type Config struct {
	DB         *db.DB
	Clock      clockwork.Clock
	Metrics    prometheus.Registerer
	Webhooks   *webhook.Webhooks
	History    *event.History
	ForgeHooks *forge.Keeper
	Outbox     *outbox.Outbox
}

// Watch is one replica's. Each of its two checks may run on one goroutine at a time.
type Watch struct {
	Config
	silent, lastLength, lastEnd prometheus.Gauge
	// toldUntil is the end of the last downtime that every owner is known to have been
	// alerted to, and fullSince the start of the last for which they were told that the disk is full.
	toldUntil, fullSince time.Time
}

// New returns a Watch. Run CheckDowntime and CheckWebhooks in the background.
func New(c Config) *Watch {
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(c.Metrics).NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	return &Watch{
		Config:     c,
		silent:     gauge("switchboard_webhooks_silent", "Webhooks that have had no accepted delivery for their expect_every."),
		lastLength: gauge("switchboard_last_downtime_seconds", "The length of the last time of over a minute in which no replica took deliveries, or 0."),
		lastEnd:    gauge("switchboard_last_downtime_end_timestamp_seconds", "When that ended, or 0."),
	}
}
