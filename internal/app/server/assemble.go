package server

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/oauth"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/account/sso"
	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/op/setup"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/upload"
	"github.com/switchboard/switchboard/internal/report/digest"
	"github.com/switchboard/switchboard/internal/report/overview"
	"github.com/switchboard/switchboard/internal/report/timeline"
	"github.com/switchboard/switchboard/internal/work/alerter"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/forge"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/intake"
	"github.com/switchboard/switchboard/internal/work/listener"
	"github.com/switchboard/switchboard/internal/work/queue"
	"github.com/switchboard/switchboard/internal/work/room"
	"github.com/switchboard/switchboard/internal/work/silence"
	"github.com/switchboard/switchboard/internal/work/timer"
)

// assemble makes the parts, lowest first. A part never imports a higher layer, so
// whatever it must set off there is given to it here, and nowhere else. Where
// that is a part which is made later, a closure reads it at the time of the call.
func (s *Server) assemble(metrics prometheus.Registerer) {
	c, clock, box, p := s.config, s.opts.Clock, s.box, &s.parts
	p.Owners = &owner.Owners{
		DB: s.db, Clock: clock, BaseURL: s.BaseURL,
		Box:         box,
		TeamDeleted: []func(context.Context, *db.Tx, string) error{endpoint.CheckNoneLive, digest.DeleteAll, outbox.DeleteAll, connection.DeleteAll},
	}
	if c.OIDC.Issuer != "" {
		s.sso, p.Owners.Issuer, p.Owners.Listed = sso.New(c.OIDC, s.BaseURL, box, clock), c.OIDC.Issuer, c.OIDC.Allow.Admits
	}
	p.Sessions = &session.Sessions{DB: s.db, Clock: clock, BaseURL: s.BaseURL}
	p.Endpoints = endpoint.New(endpoint.Config{DB: s.db, Clock: clock, BaseURL: s.BaseURL, PerOwner: c.MaxEndpoints, Dependents: endpoint.Dependents{
		UsesQueue: []func(context.Context, *db.Tx, string, string) (string, error){webhook.UsesQueue, timer.UsesQueue, queue.UsesQueue},
		Changed: []func(context.Context, *db.Tx, *endpoint.Endpoint, time.Time) error{
			webhook.EndpointChanged,
			func(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint, _ time.Time) error {
				return p.Hooks.EndpointChanged(ctx, tx, e)
			},
			queue.SubjectCapChanged,
			func(ctx context.Context, tx *db.Tx, e *endpoint.Endpoint, now time.Time) error {
				return p.Queue.EndpointChanged(ctx, tx, e, now)
			},
		},
		Returned: []func(*db.Tx, endpoint.Return){
			func(tx *db.Tx, r endpoint.Return) { p.Queue.EndpointReturned(tx, r) }, doorbell.EndpointReturned, hook.EndpointReturned,
		},
		TokenEnded: func(ctx context.Context, tx *db.Tx, endpointID string) error {
			oauth.DisconnectAll(tx, endpointID)
			return p.Hooks.TokenEnded(ctx, tx, endpointID)
		},
		Revoked: []func(*db.Tx, string){
			webhook.EndpointRevoked, hook.EndpointRevoked, timer.EndpointRevoked,
			func(tx *db.Tx, endpointID string) { p.ForgeHooks.EndpointRevoked(tx, endpointID) },
		},
	}})
	p.OAuth = oauth.New(oauth.Config{
		DB: s.db, Clock: clock, Log: s.opts.Log, Metrics: metrics, Box: box, Client: s.client, Owners: p.Owners, Endpoints: p.Endpoints, BaseURL: s.BaseURL,
	})
	stored := func(ownerID string, bytes int) { p.Room.Stored(ownerID, bytes) }
	p.History = event.NewHistory(s.db, stored)
	p.Webhooks = webhook.New(webhook.Config{
		DB: s.db, Clock: clock, Box: box, Endpoints: p.Endpoints, History: p.History, BaseURL: s.BaseURL, PerEndpoint: c.MaxWebhooks, LockSink: outbox.LockSink,
	})
	p.Connections = &connection.Connections{
		DB: s.db, Clock: clock, Box: box, Client: s.client, Users: []connection.User{outbox.UsesConnection, digest.UsesConnection, forge.UsesConnection},
		Rotated: func(ctx context.Context, tx *db.Tx, ownerID, id string) error {
			p.ForgeHooks.ConnectionRotated(tx, id)
			return p.Outbox.ConnectionRotated(ctx, tx, ownerID, id)
		},
	}
	p.ForgeHooks = forge.NewKeeper(forge.KeeperConfig{
		DB: s.db, Clock: clock, Log: s.opts.Log, Metrics: metrics, Client: s.client, Connections: p.Connections, Webhooks: p.Webhooks,
	})
	p.Webhooks.Forges = p.ForgeHooks
	p.Outbox = outbox.New(outbox.Config{
		DB: s.db, Clock: clock, Log: s.opts.Log, Metrics: metrics, Box: box, Client: s.client, Connections: p.Connections,
		Endpoints: p.Endpoints, Webhooks: p.Webhooks, History: p.History, BaseURL: s.BaseURL, MaxPerHour: c.SinkMaxPerHour,
		Users: []outbox.User{webhook.UsesSink, digest.UsesSink},
	})
	personOf := func(ownerID string) string { return p.Room.PersonOf(ownerID) }
	s.db.Company().PersonOf = personOf
	uploads := upload.NewReader(metrics, s.db.Company())
	s.door = door.New(metrics, s.clientAddr, personOf, c.MaxConnections)
	p.Queue = queue.New(queue.Config{
		DB: s.db, Clock: clock, Metrics: metrics, Endpoints: p.Endpoints, Memory: uploads.Budget, Brief: source.Brief,
		Ready:         func(r queue.Ready) { s.dispatcher.Ready(r) },
		Woken:         func(endpointID string) { p.Doorbells.Wake(endpointID) },
		Died:          func(tx *db.Tx, d queue.Death) { p.Alerter.Died(tx, d) },
		Recovered:     func(tx *db.Tx, d queue.Death) { p.Alerter.Recovered(tx, d) },
		Capped:        func(tx *db.Tx, c queue.Capped) { p.Alerter.Capped(tx, c) },
		BudgetReached: func(tx *db.Tx, e endpoint.Endpoint) { p.Alerter.BudgetReached(tx, e) },
		Stored:        stored,
		KeepsLogs:     func(ownerID string) bool { return p.Room.KeepsLogs(ownerID) },
		Behind:        p.ForgeHooks.Behind,
	})
	p.Room = room.New(room.Config{DB: s.db, Clock: clock, Log: s.opts.Log, Metrics: metrics, Queue: p.Queue, History: p.History, Outbox: p.Outbox, Limit: c.MaxStorage})
	p.Alerter = &alerter.Alerter{DB: s.db, Clock: clock, Endpoints: p.Endpoints, Queue: p.Queue, Outbox: p.Outbox}
	s.silence = silence.New(silence.Config{
		DB: s.db, Clock: clock, Metrics: metrics, Webhooks: p.Webhooks, History: p.History, ForgeHooks: p.ForgeHooks, Outbox: p.Outbox,
	})
	p.ForgeVerbs = forge.NewVerbs(forge.VerbsConfig{
		DB: s.db, Clock: clock, Metrics: metrics, Box: box, HTTP: s.client, Memory: uploads.Budget, Connections: p.Connections, Webhooks: p.Webhooks, Queue: p.Queue,
	})
	p.Intake = intake.New(intake.Config{
		DB: s.db, Clock: clock, Log: s.opts.Log, Metrics: metrics, Endpoints: p.Endpoints, Webhooks: p.Webhooks, History: p.History, Queue: p.Queue,
		Outbox: p.Outbox, Uploads: uploads, Door: s.door, Rate: limit.New(c.WebhookRate, "SWITCHBOARD_WEBHOOK_RATE_RPS"), ClientAddr: s.clientAddr,
		IsReply: p.ForgeVerbs.IsReply, Room: p.Room,
	})
	p.Schedules = timer.New(timer.Config{DB: s.db, Clock: clock, Metrics: metrics, Endpoints: p.Endpoints, Queue: p.Queue, Intake: p.Intake})
	p.Doorbells = doorbell.New(doorbell.Config{DB: s.db, Clock: clock, Log: s.opts.Log, Metrics: metrics, Endpoints: p.Endpoints, Queue: p.Queue})
	p.Hooks = hook.New(hook.Config{
		DB: s.db, Clock: clock, Log: s.opts.Log, Metrics: metrics, Box: box, Client: s.client,
		Endpoints: p.Endpoints, Queue: p.Queue, Outbox: p.Outbox, PerEndpoint: c.NotifyHookMax, GrantsInForce: p.OAuth.InForce,
	})
	p.Digests = digest.New(digest.Config{
		DB: s.db, Clock: clock, Log: s.opts.Log, Metrics: metrics, Client: s.client, Endpoints: p.Endpoints, Queue: p.Queue,
		History: p.History, Hooks: p.Hooks, Doorbells: p.Doorbells, Connections: p.Connections, Outbox: p.Outbox, Silence: s.silence,
	})
	s.listeners = listener.New(listener.Config{DB: s.db, Clock: clock, Seen: map[listener.Kind]func() map[string]bool{
		listener.Worker: p.Queue.SeenWorkers, listener.Doorbell: p.Doorbells.SeenClients,
	}})
	p.Overviews = overview.New(overview.Config{
		Clock: clock, Endpoints: p.Endpoints, Queue: p.Queue, History: p.History, Webhooks: p.Webhooks, Hooks: p.Hooks, Doorbells: p.Doorbells, Outbox: p.Outbox,
		ForgeHooks: p.ForgeHooks, Room: p.Room, Silence: s.silence, Listeners: s.listeners,
	})
	p.Timelines = &timeline.Timelines{
		Clock: clock, Queue: p.Queue, History: p.History, Webhooks: p.Webhooks, Hooks: p.Hooks, Doorbells: p.Doorbells, Outbox: p.Outbox, Intake: p.Intake,
		Forge: p.ForgeVerbs,
	}
	p.Setups = setup.New(setup.Config{DB: s.db, Log: s.opts.Log, Metrics: metrics, Queue: p.Queue, Stage: s.stage})
	p.Setups.Site = op.Site(*p)
}
