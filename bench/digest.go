package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

const (
	targetFinished = 1_000_000
	targetDigest   = time.Second
	seedEndpoints  = 4
)

var seedQueues = []string{"q0", "q1", "q2", "q3", "q4"}

// history is what the digest or the board is about. dead is a part of finished.
type history struct {
	finished, dead, pending int
	// held and queued are events.
	held, queued int
	// span is how long it took, up to an hour ago.
	span time.Duration
}

// measureDigests judges by the slowest preview: a real digest finds no cache warm.
func (b *bench) measureDigests(ctx context.Context, opts options, machine string) error {
	h := opts.history
	h.span = 6 * 24 * time.Hour // all within a new digest's period
	tw := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(tw, "\tMedian\tSlowest\tUnder %s\n", targetDigest)
	for _, s := range opts.subjects {
		err := b.withSite(ctx, s, func(at site) error {
			log.Printf("%s: seeding", s.title)
			times, err := b.measureDigest(ctx, at, h, opts.rounds)
			if err == nil {
				slowest := slices.Max(times)
				fmt.Fprintf(tw, "%s\t%s\t%s\t%s\n", s.title, milliseconds(median(times)), milliseconds(slowest),
					verdict(h.finished >= targetFinished, slowest < targetDigest))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
	}
	fmt.Printf("\nDigest: %d finished todos (%d dead letters), %d pending, %d events in quarantine, %d previews\n%s\n\n",
		h.finished, h.dead, h.pending, h.held, opts.rounds, machine)
	return tw.Flush()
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

func (b *bench) measureDigest(ctx context.Context, at site, h history, rounds int) (times []time.Duration, err error) {
	api, err := b.seeded(ctx, at, h)
	if err != nil {
		return nil, err
	}
	err = b.whileServing(ctx, at, func() error {
		for range rounds {
			var preview struct{ Text string }
			start := time.Now()
			if err := api.call(ctx, http.MethodPost, "/digests/bench/preview", struct{}{}, &preview); err != nil {
				return err
			}
			times = append(times, time.Since(start))
			if err := h.check(preview.Text); err != nil {
				return err
			}
		}
		return nil
	})
	return times, err
}

func (b *bench) whileServing(ctx context.Context, at site, use func() error) error {
	p, err := b.serve(ctx, at)
	if err != nil {
		return err
	}
	if err := use(); err != nil {
		return p.abort(err)
	}
	return p.stop()
}

func (api operatorAPI) createDigest(ctx context.Context) error {
	for i := range seedEndpoints {
		if err := api.call(ctx, http.MethodPost, "/endpoints", map[string]any{"name": fmt.Sprint("e", i), "queues": seedQueues}, &struct{}{}); err != nil {
			return err
		}
	}
	// It must not come due during the run.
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
	// rows selects the columns for i from 0 to n-1, with each row's endpoint e, queue, time and an id but for its last two letters.
	rows := func(n int, columns string) string {
		return fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %[1]d),
			timed AS (SELECT i, 'q' || (i / 7 %% %[2]d) AS queue, %[3]d + i * %[4]d AS at FROM n WHERE i < %[1]d),
			r AS (SELECT timed.*, %[7]s AS number FROM timed)
			SELECT %[5]s FROM r CROSS JOIN endpoints e WHERE e.name = 'e' || (i / 3 %% %[6]d)`,
			n, len(seedQueues), time.Now().Add(-h.span-time.Hour).UnixMicro(), h.span.Microseconds()/int64(max(n, 1)), columns, seedEndpoints, stamp.String())
	}
	const todos = `INSERT INTO todos (id, owner_id, endpoint_id, event_id, queue, source, kind, title, trust, work_order, topic, payload_size,
		created_at, ready_at, state, finished_at, attempt, max_attempts, claims) `
	const todo = `, e.owner_id, e.id, 'ev_' || number || 'aa', queue, 'github', 'pull_request',
		'PR #' || i || ' opened in acme/api: Fix the retry loop', 'signed', 'null', '', 7000, at, at, `
	// The dead are spread evenly among the finished.
	state := fmt.Sprintf(`CASE WHEN (i + 1) * %[1]d / %[2]d > i * %[1]d / %[2]d THEN 'dead' ELSE 'done' END`, h.dead, max(h.finished, 1))
	blob, statements := `x''`, []string{`PRAGMA cache_size = -65536`}
	if t.driver == "pgx" {
		// The worst case: no statistics, and no map that spares an index the table.
		blob, statements = `''::bytea`, nil
		for _, name := range []string{"todos", "attempts", "deaths", "events"} {
			statements = append(statements, `ALTER TABLE `+name+` SET (autovacuum_enabled = false)`)
		}
	}
	events := func(n int, disposition, end string) string {
		return `INSERT INTO events (id, owner_id, endpoint_id, origin_id, delivery_id, queue, source, kind, title, actor, subject, trust, disposition,
			trace, received_at, body_size, payload_offset, payload_size, headers, content) ` +
			rows(n, `'ev_' || number || '`+end+`', e.owner_id, e.id, 'wh_' || e.name, number, queue, 'github', 'issues', 'Issue #' || i, 'stranger', '',
				'signed', '`+disposition+`', '[]', at, 0, 0, 0, `+blob+`, '`+strings.Repeat("x", 1500)+`'`)
	}
	statements = append(statements,
		todos+rows(h.finished, `'td_' || number || 'aa'`+todo+state+`, at, 1, 1, 1`),
		`INSERT INTO attempts (todo_id, seq, endpoint_id, queue, number, claimant, relay, token_hash, fenced, lease_seconds, claimed_at, ended_at, outcome)
			SELECT id, 1, endpoint_id, queue, 1, 'bench', FALSE, `+blob+`, FALSE, 300, created_at, finished_at,
				CASE state WHEN 'dead' THEN 'failed' ELSE 'completed' END FROM todos`,
		`INSERT INTO deaths (owner_id, queue, at, todo_id, claims, retried) SELECT owner_id, queue, finished_at, id, 1, FALSE FROM todos WHERE state = 'dead'`,
		todos+rows(h.pending, `'td_' || number || 'bb'`+todo+`'pending', NULL, 0, 0, 0`),
		events(h.held, "quarantined", "bb"),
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

// check adds up the digest's lines.
func (h history) check(text string) error {
	for words, want := range map[string]int{"dead letter": h.dead, "pending": h.pending, "held on": h.held} {
		got := 0
		for _, match := range regexp.MustCompile(`(\d+) `+words).FindAllStringSubmatch(text, -1) {
			n, _ := strconv.Atoi(match[1])
			got += n
		}
		if got != want || strings.Contains(text, "unavailable") {
			return fmt.Errorf("want %d %s and nothing unavailable, but the digest counts %d:\n%s", want, words, got, text)
		}
	}
	return nil
}
