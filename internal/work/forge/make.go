package forge

import (
	"context"
	"net/netip"
	"net/url"
	"strings"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Adding records a new webhook as leased to the caller. Should the process die
// before Make ends, the lease runs out and SweepHooks undoes both sides.
func (k *Keeper) Adding(ctx context.Context, tx *db.Tx, w *webhook.Stored) error {
	c, err := k.open(ctx, tx, w.OwnerID, w.Forge.Connection)
	switch {
	case fault.Is(err, fault.NotFound):
		return fault.InField(fault.NotFound, "forge.connection", "no such connection; add one with: switchboard connection add")
	case err != nil:
		return err
	case c.Kind != w.Source.Name:
		return fault.Invalid("source_type", "must be %s, as the connection %s is", c.Kind, c.Name)
	case outOfReach(k.Webhooks.BaseURL, c.Service.API(c.AccountKey)):
		return fault.Invalid("forge", "%s cannot reach this server at %s; set SWITCHBOARD_BASE_URL to an address that it can", c.label(), k.Webhooks.BaseURL)
	}
	if _, err := hookEvents(w); err != nil {
		return err
	}
	w.Forge.Connection = c.Name
	now := db.Now(k.Clock)
	tx.Exec(`INSERT INTO forge_hooks (webhook_id, owner_id, endpoint_id, connection_id, repo, sync_at, sync_until) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		w.ID, w.OwnerID, w.EndpointID, c.ID, w.Forge.Repo, now, now.Add(syncLease))
	return nil
}

// outOfReach is true only where the two URLs alone show it.
func outOfReach(ours, api string) bool {
	ourHost, theirHost := hostOf(ours), hostOf(api)
	addr, _ := netip.ParseAddr(ourHost) // a name gives the zero address, which is of no range
	homeOnly := addr.IsPrivate() || addr.IsLinkLocalUnicast() || strings.HasSuffix(ourHost, ".local")
	return egress.IsLocalHost(ourHost) && !egress.IsLocalHost(theirHost) || homeOnly && theirHost == "api.github.com"
}

func hostOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// Make creates the hook of a webhook that is already stored, so that the forge's
// first delivery finds it. It goes on if the caller hangs up.
func (k *Keeper) Make(ctx context.Context, w *webhook.Stored) error {
	ctx = context.WithoutCancel(ctx)
	calls, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	h := kept{webhookID: w.ID, ownerID: w.OwnerID, connectionID: w.Forge.Connection, repo: w.Forge.Repo}
	// Reading first tells a forge that is down, where nothing was made, from a lost answer.
	p, _, refusal := k.find(calls, h)
	unsure := false
	if refusal == nil {
		refusal = k.push(calls, p, h, w, nil)
		if refusal == nil {
			return k.settle(ctx, h, nil)
		}
		unsure = isOutage(refusal)
	}
	err := k.Webhooks.Undo(ctx, w.ID)
	switch {
	case err != nil:
	case unsure:
		// The forge may yet be making it, so the row stays for a second look.
		_ = k.reconcile(calls, h)
		err = k.settle(ctx, h, refusal)
	default:
		err = k.forget(ctx, w.ID)
	}
	if err != nil {
		k.Log.Error("a half-made webhook will be undone later", "webhook", w.ID, "error", err)
	}
	return refusal
}

// UsesConnection names a webhook that needs the connection. A hook that only waits
// to be removed does not count, or a dead token could never be deleted.
func UsesConnection(ctx context.Context, tx *db.Tx, _ string, c connection.Connection) (string, error) {
	user, err := db.Value[string](ctx, tx, `SELECT 'the webhook ' || webhook_id FROM forge_hooks h
		WHERE connection_id = $1 AND EXISTS (SELECT 1 FROM webhooks WHERE id = h.webhook_id) LIMIT 1`, c.ID)
	return user, db.Or(err, nil)
}
