package op

import (
	"context"
	"encoding/json"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/op/setup"
)

// Site lets a file's changes go through the catalog, as any caller's do.
func Site(p Parts) setup.Site {
	named := map[string]*Op{}
	for _, o := range Catalog(p) {
		named[o.Name] = o
	}
	return setup.Site{
		Call: func(ctx context.Context, who access.Caller, operation string, args map[string]json.RawMessage) ([]byte, error) {
			return named[operation].Call(ctx, who, args)
		},
		Connections: p.Connections, Outbox: p.Outbox, Digests: p.Digests, Endpoints: p.Endpoints, Webhooks: p.Webhooks, Hooks: p.Hooks, Schedules: p.Schedules,
	}
}
