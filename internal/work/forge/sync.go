package forge

import (
	"context"
	"errors"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/backoff"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	syncTimeout = 25 * time.Second
	syncLease   = time.Minute
	// maxRemovals is about a week of tries to remove the hook of a deleted webhook.
	maxRemovals = 170

	markDue = `UPDATE forge_hooks SET changes = changes + 1, sync_at = $2, sync_failures = 0 `
)

// Changing refuses events that the forge cannot send.
func (k *Keeper) Changing(tx *db.Tx, w *webhook.Stored) error {
	tx.Exec(markDue+`WHERE webhook_id = $1`, w.ID, db.Now(k.Clock))
	_, err := hookEvents(w)
	return err
}

// Deleting leaves the row to stand for the hook until that is gone.
func (k *Keeper) Deleting(tx *db.Tx, webhookID string) {
	tx.Exec(markDue+`WHERE webhook_id = $1`, webhookID, db.Now(k.Clock))
}

// EndpointRevoked has the hooks of the endpoint's webhooks removed.
func (k *Keeper) EndpointRevoked(tx *db.Tx, endpointID string) {
	tx.Exec(markDue+`WHERE endpoint_id = $1`, endpointID, db.Now(k.Clock))
}

// ConnectionRotated has whatever the old token failed at tried again.
func (k *Keeper) ConnectionRotated(tx *db.Tx, connectionID string) {
	now := db.Now(k.Clock)
	tx.Exec(`UPDATE forge_hooks SET sync_at = $2 WHERE connection_id = $1 AND sync_at IS NOT NULL`, connectionID, now)
	tx.Exec(`UPDATE forge_hooks SET recover_at = $2 WHERE connection_id = $1 AND recover_at IS NOT NULL`, connectionID, now)
}

// SweepHooks repairs what operations left out of step.
func (k *Keeper) SweepHooks(ctx context.Context) error {
	return k.eachDue(ctx, `SELECT webhook_id FROM forge_hooks WHERE sync_at <= $1 ORDER BY sync_at LIMIT 64`,
		func(ctx context.Context, webhookID string) error { return k.sync(ctx, webhookID, db.Now(k.Clock)) })
}

// Sync does not wait for the pause after a failure, since a person is asking.
func (k *Keeper) Sync(ctx context.Context, webhookID string) string {
	if err := k.sync(context.WithoutCancel(ctx), webhookID, db.Now(k.Clock).Add(2*time.Hour)); err != nil {
		return k.public(err)
	}
	return k.Problem(ctx, webhookID)
}

func (k *Keeper) public(err error) string {
	if err == nil {
		return ""
	}
	return fault.Public(k.Log, "forge", err).Message
}

func (k *Keeper) sync(ctx context.Context, webhookID string, dueBy time.Time) error {
	now := db.Now(k.Clock)
	h, won, err := k.lease(ctx, `UPDATE forge_hooks SET sync_until = $2 WHERE webhook_id = $1 AND sync_at <= $3 AND (sync_until IS NULL OR sync_until <= $4)`,
		webhookID, now.Add(syncLease), dueBy, now)
	if !won {
		return err
	}
	// Whoever was making it has died, and its owner was never told that it exists.
	if h.hookID == 0 {
		if err := k.Webhooks.Undo(ctx, webhookID); err != nil {
			return err
		}
	}
	_, err = k.Webhooks.Load(ctx, webhookID)
	gone := fault.Is(err, fault.NotFound)
	calls, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	failure := k.reconcile(calls, h)
	if gone && (failure == nil || h.syncFailures >= maxRemovals) {
		if failure != nil {
			k.Log.Warn("gave up removing a hook from its forge", "webhook", webhookID, "repo", h.repo, "error", failure)
		}
		return k.forget(ctx, webhookID)
	}
	return k.settle(ctx, h, failure)
}

func (k *Keeper) find(ctx context.Context, h kept) (p hookList, found []remoteHook, err error) {
	p.repo = h.repo
	if p.Client, err = k.open(ctx, k.DB, h.ownerID, h.connectionID); err != nil {
		return p, nil, err
	}
	found, err = p.find(ctx, h)
	return p, found, err
}

// reconcile makes the forge match the webhook as it is now. It can be repeated.
func (k *Keeper) reconcile(ctx context.Context, h kept) error {
	p, found, err := k.find(ctx, h)
	if err != nil {
		return err
	}
	w, err := k.Webhooks.Load(ctx, h.webhookID)
	switch {
	case fault.Is(err, fault.NotFound):
		return p.remove(ctx, found)
	case err != nil:
		return err
	}
	return k.push(ctx, p, h, w, found)
}

func (k *Keeper) push(ctx context.Context, p hookList, h kept, w *webhook.Stored, found []remoteHook) (err error) {
	want := remoteHook{Active: true, Config: hookConfig{URL: k.Webhooks.BaseURL + webhook.Path + w.ID, ContentType: "json"}}
	if want.Events, err = hookEvents(w); err != nil {
		return err
	}
	// GitHub takes a change without the secret as its removal.
	if want.Config.Secret, err = k.Webhooks.Secret(w); err != nil {
		return err
	}
	id, err := p.put(ctx, found, want, w.AwaitsForge())
	if err != nil {
		return err
	}
	if id != h.hookID {
		var recoverAt, oursSince time.Time
		if p.IsGitHub() {
			recoverAt = db.Now(k.Clock).Add(lookEvery)
		}
		if len(found) > 0 { // somebody pointed a hook with a past of its own at the webhook
			oursSince = db.Now(k.Clock)
		}
		if _, err := k.DB.Exec(ctx, `UPDATE forge_hooks SET hook_id = $2, recover_at = $3, ours_since = $4 WHERE webhook_id = $1`, w.ID, id, recoverAt, oursSince); err != nil {
			return err
		}
	}
	if w.AwaitsForge() {
		return k.Webhooks.SecretTaken(ctx, w.ID)
	}
	return nil
}

// settle ends the lease. The row stays due if it changed meanwhile.
func (k *Keeper) settle(ctx context.Context, h kept, failure error) error {
	var next time.Time
	outcome, failures := "ok", 0
	if failure != nil {
		outcome, failures = "failed", h.syncFailures+1
		next = db.Now(k.Clock).Add(max(backoff.After(failures, 30*time.Second, time.Hour), limitedFor(failure)))
	}
	k.syncs.WithLabelValues(outcome).Inc()
	_, err := k.DB.Exec(ctx, `UPDATE forge_hooks SET sync_until = NULL, sync_at = CASE WHEN changes = $2 THEN $3 ELSE sync_at END,
		sync_failures = $4, sync_error = $5 WHERE webhook_id = $1`, h.webhookID, h.changes, next, failures, k.public(failure))
	return err
}

func limitedFor(err error) time.Duration {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal.RetryAfter
	}
	return 0
}

func (k *Keeper) forget(ctx context.Context, webhookID string) error {
	_, err := k.DB.Exec(ctx, `DELETE FROM forge_hooks WHERE webhook_id = $1`, webhookID)
	return err
}
