package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const seedEndpoints = 4

var seedQueues = []string{"q0", "q1", "q2", "q3", "q4"}

// history is what is seeded. dead is a part of finished.
type history struct {
	finished, dead, pending int
	// quarantined and queued are events.
	quarantined, queued int
	// endpoints are named e0, e1 and so on. 0 means seedEndpoints.
	endpoints int
	// span is how long it took. It ended an hour ago, and earlier by ago.
	span, ago time.Duration
}

// seeded gives the site an owner with the history. It seeds while no server
// runs, since SQLite takes one writer at a time.
func (b *bench) seeded(ctx context.Context, at site, h history) (operatorAPI, error) {
	settings, stored := at.switchboard()
	api := operatorAPI{addr: at.addr}
	err := b.whileServing(ctx, at, func() (err error) {
		if api.key, err = b.addUser(ctx, settings); err != nil {
			return err
		}
		return api.createDigest(ctx)
	})
	if err == nil {
		err = h.seed(ctx, stored)
	}
	return api, err
}

func (api operatorAPI) createDigest(ctx context.Context) error {
	for i := range seedEndpoints {
		if err := api.call(ctx, http.MethodPost, "/endpoints", map[string]any{"name": fmt.Sprint("e", i), "queues": seedQueues}, &struct{}{}); err != nil {
			return err
		}
	}
	return api.scheduleDigest(ctx)
}

// scheduleDigest adds a weekly digest that will not come due during the run.
func (api operatorAPI) scheduleDigest(ctx context.Context) error {
	schedule := time.Now().UTC().Add(-time.Hour).Format("TZ=UTC Mon 15:04")
	return api.call(ctx, http.MethodPost, "/digests", map[string]any{"name": "bench", "schedule": schedule}, &struct{}{})
}

// seed writes rows directly: making them through the API would take an hour.
func (h history) seed(ctx context.Context, t *table) error {
	db, err := sql.Open(t.driver, t.source)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)

	// An id begins with its time, as a list's cursor needs: 56 bits, five to a letter.
	const alphabet = `'0123456789abcdefghjkmnpqrstvwxyz'`
	var stamp strings.Builder
	for shift := 51; shift > 0; shift -= 5 {
		fmt.Fprintf(&stamp, `substr(%s, CAST((at >> %d) & 31 AS INTEGER) + 1, 1) || `, alphabet, shift)
	}
	stamp.WriteString(`substr('0g', CAST(at & 1 AS INTEGER) + 1, 1) || (1000000000 + i)`)
	start := time.Now().Add(-h.span - h.ago - time.Hour)
	// rows selects the columns for i from 0 to n-1, with each row's endpoint e, queue, time and an id but for its last two letters.
	rows := func(n int, columns string) string {
		return fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %[1]d),
			timed AS (SELECT i, 'q' || (i / 7 %% %[2]d) AS queue, %[3]d + i * %[4]d AS at FROM n WHERE i < %[1]d),
			r AS (SELECT timed.*, %[7]s AS number FROM timed)
			SELECT %[5]s FROM r CROSS JOIN endpoints e WHERE e.name = 'e' || (i / 3 %% %[6]d)`,
			n, len(seedQueues), start.UnixMicro(), h.span.Microseconds()/int64(max(n, 1)), columns, cmp.Or(h.endpoints, seedEndpoints), stamp.String())
	}
	const todos = `INSERT INTO todos (id, owner_id, endpoint_id, event_id, queue, source, kind, title, trust, work_order, topic, payload_size,
		created_at, ready_at, state, finished_at, attempt, max_attempts, claims) `
	const todo = `, e.owner_id, e.id, 'ev_' || number || 'aa', queue, 'github', 'pull_request',
		'PR #' || i || ' opened in acme/api: Fix the retry loop', 'signed', 'null', '', 7000, at, at, `
	// The dead are spread evenly among the finished.
	state := fmt.Sprintf(`CASE WHEN (i + 1) * %[1]d / %[2]d > i * %[1]d / %[2]d THEN 'dead' ELSE 'done' END`, h.dead, max(h.finished, 1))
	blob, key, statements := `x''`, `randomblob(16)`, []string{`PRAGMA cache_size = -131072`, `PRAGMA synchronous = OFF`}
	if t.driver == "pgx" {
		// The worst case: no statistics, and no map that spares an index the table.
		blob, key, statements = `''::bytea`, `uuid_send(gen_random_uuid())`, nil
		for _, name := range []string{"todos", "attempts", "deaths", "events"} {
			statements = append(statements, `ALTER TABLE `+name+` SET (autovacuum_enabled = false)`)
		}
	}
	events := func(n int, disposition, end string) string {
		return `INSERT INTO events (id, owner_id, endpoint_id, origin_id, delivery_id, queue, source, kind, title, actor, subject, trust, disposition,
			trace, received_at, body_size, payload_offset, payload_size, headers, dedup_key, content) ` +
			rows(n, `'ev_' || number || '`+end+`', e.owner_id, e.id, 'wh_' || e.name, number, queue, 'github', 'issues', 'Issue #' || i, 'stranger', '',
				'signed', '`+disposition+`', '[]', at, 0, 0, 0, `+blob+`, `+key+`, '`+strings.Repeat("x", 1500)+`'`)
	}
	statements = append(statements,
		todos+rows(h.finished, `'td_' || number || 'aa'`+todo+state+`, at, 1, 1, 1`),
		`INSERT INTO attempts (todo_id, seq, endpoint_id, queue, number, claimant, relay, token_hash, fenced, lease_seconds, claimed_at, ended_at, outcome)
			SELECT id, 1, endpoint_id, queue, 1, 'bench', FALSE, `+blob+`, FALSE, 300, created_at, finished_at,
				CASE state WHEN 'dead' THEN 'failed' ELSE 'completed' END FROM todos`,
		`INSERT INTO deaths (owner_id, queue, at, todo_id, claims, retried) SELECT owner_id, queue, finished_at, id, 1, FALSE FROM todos WHERE state = 'dead'`,
		todos+rows(h.pending, `'td_' || number || 'bb'`+todo+`'pending', NULL, 0, 0, 0`),
		events(h.quarantined, "quarantined", "bb"),
		events(h.queued, "queued", "aa"),
	)
	if t.driver == "pgx" {
		statements = append(statements, `CHECKPOINT`) // or the previews compete with it
	}
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("seed: %w", err)
		}
	}
	return nil
}
