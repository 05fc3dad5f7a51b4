package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Remembered is how long a delivery that was recovered or given up is counted.
const Remembered = 7 * 24 * time.Hour

// HookStatus is how one hook at a forge is doing.
type HookStatus struct {
	WebhookID     string    `json:"webhook_id"`
	Repo          string    `json:"repo"`
	Deleted       bool      `json:"deleted,omitempty" doc:"The webhook is gone, and its hook is yet to be removed."`
	Problem       string    `json:"problem,omitempty" doc:"Why the hook could not be brought in step. The server keeps trying."`
	Recovers      bool      `json:"recovers" doc:"The forge can be asked for failed deliveries, as only GitHub can."`
	LookedAt      time.Time `json:"looked_at,omitzero" doc:"When its deliveries were last read."`
	RecoveryError string    `json:"recovery_error,omitempty"`
	Missing       int       `json:"missing" doc:"Failed deliveries that are still being asked for."`
	Recovered     int       `json:"recovered" doc:"In the last 7 days."`
	GivenUp       int       `json:"given_up" doc:"In the last 7 days."`
}

// Statuses returns all of an owner's hooks, oldest first.
func (k *Keeper) Statuses(ctx context.Context, ownerID string) ([]HookStatus, error) {
	const count = `(SELECT COUNT(*) FROM forge_failures f WHERE f.webhook_id = h.webhook_id AND f.state = `
	return db.All(ctx, k.DB, func(s *HookStatus) []any {
		return []any{&s.WebhookID, &s.Repo, &s.Deleted, &s.Problem, &s.Recovers, &s.LookedAt, &s.RecoveryError, &s.Missing, &s.Recovered, &s.GivenUp}
	}, `SELECT webhook_id, repo, (SELECT id FROM webhooks WHERE id = h.webhook_id) IS NULL, sync_error, recover_at IS NOT NULL, looked_at, recover_error, `+
		count+`'open'), `+count+`'recovered' AND f.changed_at > $2), `+count+`'given_up' AND f.changed_at > $2)
		FROM forge_hooks h WHERE owner_id = $1 ORDER BY webhook_id`, ownerID, db.Now(k.Clock).Add(-Remembered))
}

// Problem returns why a webhook's hook is not in step, or "".
func (k *Keeper) Problem(ctx context.Context, webhookID string) string {
	problem, err := db.Value[string](ctx, k.DB, `SELECT sync_error FROM forge_hooks WHERE webhook_id = $1 AND sync_at IS NOT NULL`, webhookID)
	if err != nil {
		return k.public(db.Or(err, nil))
	}
	return cmp.Or(problem, "the change is on its way to the forge")
}

// Examined is a hook of any owner, for the operator's checks.
type Examined struct {
	WebhookID, Repo string
	// Compare asks the forge, and says how its hook differs from the webhook, or returns "".
	Compare func(ctx context.Context, through *egress.Client, baseURL string) (string, error)
}

// Examine returns every hook that should exist. It only reads.
func Examine(ctx context.Context, q db.Querier, box *secret.Box) (all []Examined, err error) {
	rows, err := db.All(ctx, q, (*kept).fields, `SELECT `+keptColumns+` FROM forge_hooks WHERE hook_id <> 0 ORDER BY webhook_id`)
	for _, h := range rows {
		w, err := webhook.Linked(ctx, q, h.webhookID)
		if fault.Is(err, fault.NotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		all = append(all, Examined{h.webhookID, h.repo, func(ctx context.Context, through *egress.Client, baseURL string) (string, error) {
			opened, err := (&connection.Connections{Box: box}).Open(ctx, q, h.ownerID, h.connectionID)
			if err != nil {
				return "", err
			}
			return hookList{&Client{opened, through, clockwork.NewRealClock()}, h.repo}.compare(ctx, h, w, baseURL)
		}})
	}
	return all, err
}

// compare cannot see a secret that was changed at the forge. That shows as refused deliveries.
func (p hookList) compare(ctx context.Context, h kept, w *webhook.Stored, baseURL string) (string, error) {
	found, err := p.find(ctx, h)
	if err != nil {
		return "", err
	}
	switch {
	case len(found) == 0:
		return "its hook was deleted there", nil
	case !found[0].Active:
		return "its hook is disabled there", nil
	case !sendsTo(found[0].Config.URL, baseURL, w.ID):
		return "its hook sends to another URL than this server's", nil
	case w.AwaitsForge():
		return "its hook has yet to take the new secret", nil
	}
	wanted, err := hookEvents(w)
	if missing := slices.DeleteFunc(wanted, found[0].sends); len(missing) > 0 {
		return "its hook no longer sends " + strings.Join(missing, ", "), nil
	}
	return "", err
}

// sendsTo goes by the path alone if baseURL is unset.
func sendsTo(hookURL, baseURL, webhookID string) bool {
	base, ours := strings.CutSuffix(hookURL, webhook.Path+webhookID)
	return ours && (baseURL == "" || base == baseURL)
}
