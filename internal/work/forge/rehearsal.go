package forge

import (
	"context"

	"github.com/switchboard/switchboard/internal/inbound/webhook"
)

// Rehearsal is the keeper with all its checks, but it changes nothing at a forge. If
// asks is set, it reads a repository's hooks to see that the token may.
func (k *Keeper) Rehearsal(asks bool) webhook.Forges { return rehearsal{k, asks} }

type rehearsal struct {
	*Keeper
	asks bool
}

func (r rehearsal) Make(ctx context.Context, w *webhook.Stored) error {
	if !r.asks {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	_, _, err := r.find(ctx, kept{webhookID: w.ID, ownerID: w.OwnerID, connectionID: w.Forge.Connection, repo: w.Forge.Repo})
	return err
}

func (rehearsal) Sync(context.Context, string) string { return "" }
