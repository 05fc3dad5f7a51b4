package forge

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
)

const (
	// SweepEvery is how often Keeper.SweepHooks and Keeper.SweepDeliveries should run.
	SweepEvery = 5 * time.Second
	// atOnce keeps a forge that hangs from holding up the others for long.
	atOnce = 8
)

// KeeperConfig is what a Keeper is made of.
type KeeperConfig struct {
	DB          *db.DB
	Clock       clockwork.Clock
	Log         *slog.Logger
	Metrics     prometheus.Registerer
	Client      *egress.Client
	Connections *connection.Connections
	Webhooks    *webhook.Webhooks
}

// Keeper keeps hooks at forges in step with their webhooks, and recovers their deliveries.
type Keeper struct {
	KeeperConfig
	syncs, redeliveries *prometheus.CounterVec
	// started is set once this process has asked for a look at every hook.
	started atomic.Bool
}

// NewKeeper returns the keeper of the hooks that c.DB knows.
func NewKeeper(c KeeperConfig) *Keeper {
	counter := func(name, help string, outcomes ...string) *prometheus.CounterVec {
		vec := promauto.With(c.Metrics).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"outcome"})
		for _, outcome := range outcomes {
			vec.WithLabelValues(outcome)
		}
		return vec
	}
	return &Keeper{
		KeeperConfig: c,
		syncs:        counter("switchboard_forge_syncs_total", "Tries to bring a hook at a forge in step, by how they went.", "ok", "failed"),
		redeliveries: counter("switchboard_forge_redeliveries_total", "Asks for failed deliveries, and what came of them.", "asked", recovered, givenUp),
	}
}

// kept is a row of forge_hooks.
type kept struct {
	webhookID, ownerID, connectionID, repo string
	hookID                                 int64
	changes, syncFailures                  int
	readTo, oursSince                      time.Time
}

const keptColumns = `webhook_id, owner_id, connection_id, repo, hook_id, changes, sync_failures, read_to, ours_since`

func (h *kept) fields() []any {
	return []any{&h.webhookID, &h.ownerID, &h.connectionID, &h.repo, &h.hookID, &h.changes, &h.syncFailures, &h.readTo, &h.oursSince}
}

// lease runs an UPDATE that ends in its WHERE, and returns the row if it matched.
func (k *Keeper) lease(ctx context.Context, update string, args ...any) (h kept, won bool, err error) {
	err = k.DB.Tx(ctx, func(tx *db.Tx) error {
		h, err = db.One(ctx, tx, (*kept).fields, update+` RETURNING `+keptColumns, args...)
		won = err == nil
		return db.Or(err, nil)
	})
	return h, won && err == nil, err
}

func (k *Keeper) open(ctx context.Context, q db.Querier, ownerID, nameOrID string) (*Client, error) {
	opened, err := k.Connections.Open(ctx, q, ownerID, nameOrID)
	if err != nil {
		return nil, err
	}
	return NewClient(opened, k.Client, k.Clock)
}

// eachDue runs work for the webhooks that the query, which takes the time, selects.
func (k *Keeper) eachDue(ctx context.Context, query string, work func(context.Context, string) error) error {
	due, err := db.Values[string](ctx, k.DB, query, db.Now(k.Clock))
	var running errgroup.Group
	running.SetLimit(atOnce)
	for _, webhookID := range due {
		running.Go(func() error { return work(ctx, webhookID) })
	}
	return errors.Join(err, running.Wait())
}
