package server

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/op/setup"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// stage assembles the parts again, with the same settings, on a copy of one owner's
// set-up in memory. It runs no loop, and holds no lock on the real database.
func (s *Server) stage(ctx context.Context, ownerID string, askForges bool) (setup.Site, func(), error) {
	scratch, err := db.OpenScratch()
	if err != nil {
		return setup.Site{}, nil, err
	}
	if err := copySetup(ctx, scratch, s.db, ownerID); err != nil {
		scratch.Close()
		return setup.Site{}, nil, err
	}
	copied := &Server{BaseURL: s.BaseURL, config: s.config, opts: s.opts, db: scratch, box: s.box, client: s.client}
	copied.assemble(prometheus.NewRegistry())
	p := copied.parts
	p.Webhooks.Forges = p.ForgeHooks.Rehearsal(askForges)
	// The copy has no todos, so the real ones are asked.
	p.Endpoints.Dependents.UsesQueue = append(p.Endpoints.Dependents.UsesQueue, func(ctx context.Context, _ *db.Tx, endpointID, name string) (string, error) {
		return queue.OpenIn(ctx, s.db, endpointID, name)
	})
	return p.Setups.Site, func() {
		p.Digests.Close()
		scratch.Close()
	}, nil
}

func copySetup(ctx context.Context, to, from *db.DB, ownerID string) error {
	// Each table is picked by the owner, or by the ids of one that is copied before it.
	for _, t := range []struct{ table, where, parent string }{
		{"owners", `id = $1`, ""},
		{"connections", `owner_id = $1`, ""},
		{"sinks", `owner_id = $1`, ""},
		{"subscriptions", `sink_id = ANY($1)`, "sinks"},
		{"digests", `owner_id = $1`, ""},
		{"endpoints", `owner_id = $1 AND revoked_at IS NULL`, ""},
		{"webhooks", `endpoint_id = ANY($1)`, "endpoints"},
		{"webhook_targets", `webhook_id = ANY($1)`, "webhooks"},
		{"forge_hooks", `owner_id = $1`, ""},
		{"notify_hooks", `endpoint_id = ANY($1)`, "endpoints"},
		{"schedules", `endpoint_id = ANY($1)`, "endpoints"},
	} {
		var arg any = ownerID
		if t.parent != "" {
			ids, err := db.Values[string](ctx, to, `SELECT id FROM `+t.parent)
			if err != nil {
				return err
			}
			arg = ids
		}
		if err := to.CopyRows(ctx, from, t.table, t.where, arg); err != nil {
			return err
		}
	}
	return nil
}
