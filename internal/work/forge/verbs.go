package forge

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// VerbsConfig is what Verbs is made of.
type VerbsConfig struct {
	DB          *db.DB
	Clock       clockwork.Clock
	Metrics     prometheus.Registerer
	Box         *secret.Box
	HTTP        *egress.Client
	Memory      *flight.Budget
	Connections *connection.Connections
	Webhooks    *webhook.Webhooks
	Queue       *queue.Queue
}

// Verbs lets agents read diffs and reply, with a token that they never see.
type Verbs struct {
	VerbsConfig
	diffs          diffCache
	key            atomic.Pointer[string]
	reads, replies *prometheus.CounterVec
}

// NewVerbs returns Verbs.
func NewVerbs(c VerbsConfig) *Verbs {
	counter := func(name, help string) *prometheus.CounterVec {
		return promauto.With(c.Metrics).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"result"})
	}
	return &Verbs{
		VerbsConfig: c, diffs: diffCache{fetching: limit.Turns{Total: diffsAtOnce}},
		reads:   counter("switchboard_forge_diffs_total", "Diffs that were asked of a forge: fetched, too_large or failed."),
		replies: counter("switchboard_forge_replies_total", "Replies that were sent to a forge: posted, edited or failed."),
	}
}

// Activity is what a todo's agents did at the forge. A time is zero if that never happened.
type Activity struct {
	Commit                     string
	ReadAt, PostedAt, EditedAt time.Time
	ReplyURL                   string
}

// Activity returns that of a todo. The caller has checked who may see it.
func (v *Verbs) Activity(ctx context.Context, todoID string) (Activity, error) {
	a, err := db.One(ctx, v.DB, func(a *Activity) []any { return []any{&a.Commit, &a.ReadAt, &a.PostedAt, &a.EditedAt, &a.ReplyURL} },
		`SELECT head, read_at, posted_at, edited_at, url FROM reviews WHERE todo_id = $1`, todoID)
	return a, db.Or(err, nil)
}
