package main

import (
	"context"
	"fmt"
	"net/http"
)

// crowdSize leaves room under an owner's limit for the endpoints that a tour makes.
const crowdSize = 990

const busySubject = "github:acme/busy#1"

// furnish seeds a history, with the alerts, hook calls and doorbells that it would have had.
func (b *bench) furnish(ctx context.Context, at site, h history) (*tour, error) {
	api, err := b.seeded(ctx, at, h)
	if err != nil {
		return nil, err
	}
	t := &tour{bench: b, site: at, key: api.key}
	if err := t.serving(ctx, func() error { return t.walk(ctx, "", furnishing) }); err != nil {
		return nil, err
	}
	// The seeded ids end in a serial number and two letters.
	const (
		sample = ` FROM todos t WHERE finished_at IS NOT NULL AND substr(t.id, 25, 1) IN ('3', '7')`
		rare   = `substr(t.id, 24, 1) < '3'`
	)
	return t, t.write(ctx,
		`INSERT INTO notifications (id, sink_id, type, severity, dedup_key, subject, about_id, excerpt, state, attempts, created_at, last_event_at, finished_at)
			SELECT 'nt_' || substr(t.id, 4), (SELECT id FROM sinks), 'todo.dead_lettered', 1, t.id, '{"title":"Dead letter"}', t.id, FALSE,
				CASE WHEN `+rare+` THEN 'undeliverable' ELSE 'sent' END, 1, created_at, created_at, created_at`+sample,
		`INSERT INTO hook_calls (id, endpoint_id, hook_id, todo_id, queues, reason, status, error, sent_at)
			SELECT 'hc_' || substr(t.id, 4), endpoint_id, 'gone', t.id, '[]', 'new', 204, '', created_at`+sample,
		`INSERT INTO rings (id, endpoint_id, todo_id, ready_at, reason, state, rung_at, settled_at)
			SELECT 'rg_' || substr(t.id, 4), endpoint_id, t.id, created_at, 'new',
				CASE WHEN `+rare+` THEN 'unheard' ELSE 'claimed' END, created_at, created_at`+sample)
}

// crowd gives the owner many more endpoints, each with a webhook, and deals out
// the pending todos and a tenth of the events among them.
func (t *tour) crowd(ctx context.Context) error {
	err := t.serving(ctx, func() (err error) {
		for i := 0; i < crowdSize && err == nil; i++ {
			err = operatorAPI{t.addr, t.key}.call(ctx, http.MethodPost, "/endpoints", map[string]any{
				"name": fmt.Sprintf("c%03d", i), "queues": seedQueues, "webhook": map[string]any{"source_type": "generic", "target_queue": "q0"},
			}, &struct{}{})
		}
		return err
	})
	if err != nil {
		return err
	}
	return t.write(ctx,
		`CREATE TEMPORARY TABLE crowd (serial TEXT PRIMARY KEY, endpoint TEXT, webhook TEXT)`,
		`INSERT INTO crowd SELECT substr(e.name, 2), e.id, w.id FROM endpoints e JOIN webhooks w ON w.endpoint_id = e.id WHERE e.name LIKE 'c%'`,
		`UPDATE todos SET endpoint_id = endpoint, line = replace(line, endpoint_id, endpoint) FROM crowd
			WHERE serial = substr(id, 23, 3) AND state = 'pending' AND subject LIKE 'github:acme/web#%'`,
		`UPDATE events SET endpoint_id = endpoint, origin_id = webhook, queue = 'q0' FROM crowd
			WHERE serial = substr(id, 23, 3) AND substr(id, 22, 1) = '9' AND source = 'github' AND subject <> '`+busySubject+`'`)
}

func (t *tour) write(ctx context.Context, statements ...string) error {
	_, stored := t.switchboard()
	return stored.write(ctx, statements...)
}
