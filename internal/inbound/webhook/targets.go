package webhook

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

func targetOf(e endpoint.Endpoint) routing.Target {
	return routing.Target{ID: e.ID, Slug: e.Slug, Name: e.Name, Queues: e.Queues}
}

func targetFields(t *routing.Target) []any { return []any{&t.ID, &t.Slug, &t.Name, db.JSON(&t.Queues)} }

func loadTargets(ctx context.Context, q db.Querier, webhooks []Stored) error {
	if len(webhooks) == 0 {
		return nil
	}
	ids := make([]string, len(webhooks))
	for i := range webhooks {
		ids[i] = webhooks[i].ID
	}
	// Given a join, PostgreSQL may plan to read every endpoint while there are few.
	type link struct{ webhookID, endpointID string }
	links, err := db.All(ctx, q, func(l *link) []any { return []any{&l.webhookID, &l.endpointID} },
		`SELECT webhook_id, endpoint_id FROM webhook_targets WHERE webhook_id = ANY($1) ORDER BY position`, ids)
	if err != nil || len(links) == 0 {
		return err
	}
	endpointIDs := make([]string, len(links))
	for i, l := range links {
		endpointIDs[i] = l.endpointID
	}
	live, err := db.All(ctx, q, targetFields, `SELECT id, slug, name, queues FROM endpoints WHERE id = ANY($1) AND revoked_at IS NULL`, endpointIDs)
	for _, l := range links {
		if i := slices.IndexFunc(live, func(t routing.Target) bool { return t.ID == l.endpointID }); i >= 0 {
			w := &webhooks[slices.Index(ids, l.webhookID)]
			w.Targets = append(w.Targets, live[i])
		}
	}
	return err
}

// pickTargets finds live endpoints of the caller's by their slugs or names.
func (s *Webhooks) pickTargets(ctx context.Context, who access.Caller, names []string) (targets []routing.Target, err error) {
	for _, name := range names {
		e, err := s.Endpoints.Live(ctx, who, endpoint.Ref{Endpoint: name})
		if fault.Is(err, fault.NotFound) {
			return nil, fault.InField(fault.NotFound, "targets", "no such endpoint")
		} else if err != nil {
			return nil, err
		}
		targets = append(targets, targetOf(e))
	}
	return targets, nil
}

// setTargets replaces the targets after the webhook's own, if its rules can do
// without the ones that go.
func setTargets(tx *db.Tx, w *Stored, others []routing.Target) error {
	w.Targets = w.Targets[:1]
	tx.Exec(`DELETE FROM webhook_targets WHERE webhook_id = $1`, w.ID)
	for _, t := range others {
		if !slices.ContainsFunc(w.Targets, func(have routing.Target) bool { return have.ID == t.ID }) {
			tx.Exec(`INSERT INTO webhook_targets (webhook_id, endpoint_id, position) VALUES ($1, $2, $3)`, w.ID, t.ID, len(w.Targets))
			w.Targets = append(w.Targets, t)
		}
	}
	if rule, stranded := w.Table.Find(func(a routing.Action) bool { return a.Queue != "" && len(a.Recipients(w.Targets)) == 0 }); stranded {
		return fault.InField(fault.Conflict, "targets", "none of these drains %s for %s; change it first", rule.Action.Queue, rule.Label())
	}
	return nil
}

// feeding is a condition on the webhooks w that have the endpoint $1 as a target.
const feeding = `w.id IN (SELECT id FROM webhooks WHERE endpoint_id = $1 UNION ALL SELECT webhook_id FROM webhook_targets WHERE endpoint_id = $1)`

// outdate makes every cached copy of a webhook that feeds the endpoint stale.
// It locks them in order, but not by the bare id, for which PostgreSQL would walk every webhook.
func outdate(tx *db.Tx, endpointID string) {
	tx.Exec(`UPDATE webhooks SET version = version + 1
		WHERE id IN (SELECT w.id FROM webhooks w WHERE `+feeding+` ORDER BY w.id || '' FOR NO KEY UPDATE)`, endpointID)
}

// UsesQueue names a webhook or a rule that sends to the endpoint's queue, or returns "".
func UsesQueue(ctx context.Context, tx *db.Tx, endpointID, queue string) (string, error) {
	found, err := load(ctx, tx, `WHERE `+feeding, endpointID)
	for _, w := range found {
		if w.EndpointID == endpointID && w.Queue == queue {
			return "the webhook " + w.ID + "; change its queue or delete it first", nil
		}
		rule, used := w.Table.Find(func(a routing.Action) bool {
			return a.Queue == queue && slices.ContainsFunc(a.Recipients(w.Targets), func(t routing.Target) bool { return t.ID == endpointID })
		})
		if used {
			return rule.Label() + " of the webhook " + w.ID + "; change that first", nil
		}
	}
	return "", err
}

// EndpointChanged makes replicas load the endpoint's webhooks again.
func EndpointChanged(_ context.Context, tx *db.Tx, e *endpoint.Endpoint, _ time.Time) error {
	outdate(tx, e.ID)
	return nil
}

// EndpointRevoked deletes the endpoint's webhooks, and its place among others'
// targets. A rule that is left with no target quarantines its deliveries.
func EndpointRevoked(tx *db.Tx, endpointID string) {
	outdate(tx, endpointID)
	tx.Exec(`DELETE FROM webhook_targets WHERE endpoint_id = $1`, endpointID)
	tx.Exec(`DELETE FROM webhooks WHERE endpoint_id = $1`, endpointID)
}
