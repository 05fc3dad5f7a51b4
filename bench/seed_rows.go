package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"syscall"
	"time"
)

// batch is seeded rows of one kind.
type batch struct {
	n int
	// end is the last two letters of each id.
	end string
	// subject is SQL, which may use the row's serial i.
	subject string
	// together puts all in e0's q0. Otherwise they are dealt out among the endpoints and queues.
	together bool
	// byOwner has the owner add them, and not a webhook.
	byOwner bool
}

// origin is the columns source, kind and trust.
func (b batch) origin() string {
	if b.byOwner {
		return `'', '', 'owner'`
	}
	return `'github', 'pull_request', 'signed'`
}

// seeder writes the statements for a history.
type seeder struct {
	history
	start time.Time
	// blob is an empty one, and key a random one, in the database's dialect.
	blob, key string
}

// rows selects the columns for i from 0 to n-1. They may use its queue, subject, time at, and number, which is an id without its prefix.
func (s seeder) rows(b batch, columns string) string {
	// An id begins with its time, as a list's cursor needs: 56 bits, five to a letter.
	const alphabet = `'0123456789abcdefghjkmnpqrstvwxyz'`
	var number strings.Builder
	for shift := 51; shift > 0; shift -= 5 {
		fmt.Fprintf(&number, `substr(%s, CAST((at >> %d) & 31 AS INTEGER) + 1, 1) || `, alphabet, shift)
	}
	fmt.Fprintf(&number, `substr('0g', CAST(at & 1 AS INTEGER) + 1, 1) || (1000000000 + i) || '%s'`, b.end)
	queues, endpoints := len(seedQueues), cmp.Or(s.endpoints, seedEndpoints)
	if b.together {
		queues, endpoints = 1, 1
	}
	return fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %[1]d),
		timed AS (SELECT i, 'q' || (i / 7 %% %[2]d) AS queue, %[3]d + i * %[4]d AS at FROM n WHERE i < %[1]d),
		r AS (SELECT timed.*, %[7]s AS number, %[8]s AS subject FROM timed)
		SELECT %[5]s FROM r CROSS JOIN endpoints e WHERE e.name = 'e' || (i / 3 %% %[6]d)`,
		b.n, queues, s.start.UnixMicro(), s.span.Microseconds()/int64(max(b.n, 1)), columns, endpoints, number.String(), b.subject)
}

// todos takes the columns from state on. The meaning of line and place is in the migration that adds them.
func (s seeder) todos(b batch, progress string) string {
	return `INSERT INTO todos (id, owner_id, endpoint_id, event_id, queue, source, kind, trust, title, work_order, topic, payload_size,
		subject, line, created_at, ready_at, queued_at,
		state, cause, place, announced, due_at, finished_at, attempt, max_attempts, claims) ` +
		s.rows(b, `'td_' || number, e.owner_id, e.id, 'ev_' || number, queue, `+b.origin()+`,
			'PR #' || i || ' opened in acme/api: Fix the retry loop', 'null', '', 7000,
			subject, subject || '`+"\n"+`' || e.id, at, at, at, `+progress)
}

func (s seeder) events(b batch, disposition string, size int) string {
	origin := `'wh_' || e.name`
	if b.byOwner {
		origin = `e.id`
	}
	return `INSERT INTO events (id, owner_id, endpoint_id, origin_id, delivery_id, queue, source, kind, trust, title, actor, subject, disposition,
		trace, received_at, body_size, payload_offset, payload_size, headers, dedup_key, content) ` +
		s.rows(b, `'ev_' || number, e.owner_id, e.id, `+origin+`, number, queue, `+b.origin()+`, 'Issue #' || i, 'stranger', subject,
			'`+disposition+`', '[]', at, 0, 0, 0, `+s.blob+`, `+s.key+`, '`+strings.Repeat("x", size)+`'`)
}

func (s seeder) statements() []string {
	const eventSize = 1500
	// Each finished subject has had three todos.
	finished := batch{n: s.finished, end: "aa", subject: `'github:acme/api#' || (i / 3)`}
	pending := batch{n: s.pending, end: "bb", subject: `'github:acme/web#' || i`}
	busy := batch{n: s.behind + min(s.behind, 1), end: "cc", subject: `'` + s.busySubject + `'`, together: true}
	later := batch{n: s.later, end: "dd", subject: `'reminder:' || i`, together: true, byOwner: true}
	// The dead are spread evenly among the finished.
	doneOrDead := fmt.Sprintf(`CASE WHEN (i + 1) * %[1]d / %[2]d > i * %[1]d / %[2]d THEN 'dead' ELSE 'done' END`, s.dead, max(s.finished, 1))
	return []string{
		s.todos(finished, doneOrDead+`, '', 0, TRUE, NULL, at, 1, 1, 1`),
		`INSERT INTO attempts (todo_id, seq, endpoint_id, queue, line, number, claimant, relay, token_hash, fenced, lease_seconds, claimed_at, ended_at, outcome)
			SELECT id, 1, endpoint_id, queue, line, 1, 'bench', FALSE, ` + s.blob + `, FALSE, 300, created_at, finished_at,
				CASE state WHEN 'dead' THEN 'failed' ELSE 'completed' END FROM todos`,
		`INSERT INTO deaths (owner_id, queue, at, todo_id, claims, retried) SELECT owner_id, queue, finished_at, id, 1, FALSE FROM todos WHERE state = 'dead'`,
		s.todos(pending, `'pending', '', 1, TRUE, NULL, NULL, 0, 0, 0`),
		s.todos(busy, `CASE i WHEN 0 THEN 'pending' ELSE 'waiting' END, CASE i WHEN 0 THEN '' ELSE 'subject' END,
			CASE i WHEN 0 THEN 1 ELSE 2 END, i = 0, NULL, NULL, 0, 0, 0`),
		s.todos(later, fmt.Sprintf(`'waiting', 'scheduled', 3, FALSE, %d + i, NULL, 0, 0, 0`, time.Now().Add(7*day).UnixMicro())),
		s.events(busy, "queued", 0),
		s.events(later, "queued", 0),
		s.events(batch{n: s.quarantined, end: "ee", subject: pending.subject}, "quarantined", eventSize),
		s.events(batch{n: s.queued, end: finished.end, subject: finished.subject}, "queued", eventSize),
	}
}

// seed writes rows directly: making them through the API would take an hour.
func (h history) seed(ctx context.Context, t *table) error {
	s := seeder{h, time.Now().Add(-h.span - h.ago - time.Hour), `x''`, `randomblob(16)`}
	setup := []string{`PRAGMA cache_size = -131072`, `PRAGMA synchronous = OFF`}
	if t.driver == "pgx" {
		// The worst case: no statistics, and no map that spares an index the table.
		s.blob, s.key, setup = `''::bytea`, `uuid_send(gen_random_uuid())`, nil
		for _, name := range []string{"todos", "attempts", "deaths", "events"} {
			setup = append(setup, `ALTER TABLE `+name+` SET (autovacuum_enabled = false)`)
		}
	}
	return t.write(ctx, append(setup, s.statements()...)...)
}

// write runs statements on one connection.
func (t *table) write(ctx context.Context, statements ...string) error {
	db, err := sql.Open(t.driver, t.source)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if t.driver == "pgx" {
		statements = append(statements, `CHECKPOINT`) // or what is measured next competes with it
	}
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("seed: %w", err)
		}
	}
	err = db.Close()
	syscall.Sync() // or the server's first commits would wait for gigabytes to reach the disk
	return err
}
