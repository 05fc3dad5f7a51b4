package webhook

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// cleanExpectation returns the one stored form of an expect_every, which is nil for none.
func cleanExpectation(given *string) (*string, error) {
	if given == nil || slices.Contains([]string{"", "0"}, strings.TrimSpace(*given)) {
		return nil, nil
	}
	every, err := duration.Field("expect_every", strings.TrimSpace(*given), 0)
	if err == nil && every < time.Second {
		err = fault.Invalid("expect_every", "must be a second or more")
	}
	return new(duration.Format(every)), err
}

// storeExpectation counts a new one from now. A change keeps the count, and a
// webhook that was called silent stays so unless it is given longer.
func (w *Stored) storeExpectation(tx *db.Tx, now time.Time) {
	if w.options.ExpectEvery == nil {
		tx.Exec(`DELETE FROM expectations WHERE webhook_id = $1`, w.ID)
		return
	}
	every, _ := duration.Parse(*w.options.ExpectEvery) // it is clean
	tx.Exec(`INSERT INTO expectations (webhook_id, every, since, due_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (webhook_id) DO UPDATE SET every = excluded.every,
			due_at = CASE WHEN expectations.due_at IS NOT NULL OR excluded.every > expectations.every THEN expectations.since + excluded.every END`,
		w.ID, every.Microseconds(), now, now.Add(every))
}

// heardLog gathers accepted deliveries between two writes, so that their commits share no row.
type heardLog struct {
	mu sync.Mutex
	at map[string]time.Time
}

func (l *heardLog) add(webhookID string, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.at == nil {
		l.at = map[string]time.Time{}
	}
	if at.After(l.at[webhookID]) {
		l.at[webhookID] = at
	}
}

// Heard notes an accepted delivery. Its event would not do: a repeat has none, and one may be pruned.
func (s *Webhooks) Heard(w *Stored) {
	if w.options.ExpectEvery != nil {
		s.heard.add(w.ID, db.Now(s.Clock))
	}
}

// StoreHeard writes this replica's notes. If it fails, they are kept for the next call.
func (s *Webhooks) StoreHeard(ctx context.Context) error {
	s.heard.mu.Lock()
	heard := s.heard.at
	s.heard.at = nil
	s.heard.mu.Unlock()
	if len(heard) == 0 {
		return nil
	}
	err := s.DB.Tx(ctx, func(tx *db.Tx) error {
		// A deletion takes the webhook before its expectation, so this does too.
		ids, err := db.Values[string](ctx, tx, `SELECT id FROM webhooks WHERE id = ANY($1) ORDER BY id FOR SHARE`, slices.Collect(maps.Keys(heard)))
		for _, webhookID := range ids {
			tx.Exec(heardSQL, webhookID, heard[webhookID])
		}
		return err
	})
	if err != nil {
		for webhookID, at := range heard {
			s.heard.add(webhookID, at)
		}
	}
	return err
}

const heardSQL = `UPDATE expectations SET since = $2, due_at = every + $2 WHERE webhook_id = $1 AND since < $2`

// Brief names a webhook, in words that no sender wrote.
type Brief struct {
	ID, Name, Source, Queue   string
	OwnerID, EndpointID, Slug string
	CreatedAt                 time.Time
}

const briefColumns = `w.id, w.name, w.source, w.queue, e.owner_id, e.id, e.slug, w.created_at`

func (b *Brief) fields() []any {
	return []any{&b.ID, &b.Name, &b.Source, &b.Queue, &b.OwnerID, &b.EndpointID, &b.Slug, &b.CreatedAt}
}

func (b Brief) String() string { return b.Name + " on " + b.Slug }

// Owned returns all of an owner's webhooks, by endpoint and name.
func (s *Webhooks) Owned(ctx context.Context, ownerID string) ([]Brief, error) {
	all, err := db.All(ctx, s.DB, (*Brief).fields, `SELECT `+briefColumns+` FROM endpoints e JOIN webhooks w ON w.endpoint_id = e.id
		WHERE e.owner_id = $1`, ownerID)
	slices.SortFunc(all, func(a, b Brief) int { return cmp.Or(cmp.Compare(a.Slug, b.Slug), cmp.Compare(a.Name, b.Name)) })
	return all, err
}

// Overdue is a webhook that has had no accepted delivery for as long as it expects one.
type Overdue struct {
	Brief
	// Since is that of its last, or of when it began to expect one.
	Since time.Time

	micros int64
	dueAt  time.Time
}

// Every is its expect_every.
func (o Overdue) Every() time.Duration { return time.Duration(o.micros) * time.Microsecond }

func (s *Webhooks) overdue(ctx context.Context, where string, arg any) ([]Overdue, error) {
	return db.All(ctx, s.DB, func(o *Overdue) []any { return append(o.fields(), &o.Since, &o.micros, &o.dueAt) },
		`SELECT `+briefColumns+`, x.since, x.every, x.due_at FROM expectations x
		JOIN webhooks w ON w.id = x.webhook_id JOIN endpoints e ON e.id = w.endpoint_id WHERE `+where, arg)
}

// Overdue returns some of those, of any owner, that are due a look.
func (s *Webhooks) Overdue(ctx context.Context, now time.Time) ([]Overdue, error) {
	return s.overdue(ctx, `x.due_at <= $1 ORDER BY x.due_at LIMIT 200`, now)
}

// Silent returns an owner's webhooks that have been called silent, and have had no delivery since.
func (s *Webhooks) Silent(ctx context.Context, ownerID string) ([]Overdue, error) {
	return s.overdue(ctx, `e.owner_id = $1 AND COALESCE(x.due_at, 0) = 0 ORDER BY x.since, w.id`, ownerID)
}

// CountSilent counts those of all owners.
func (s *Webhooks) CountSilent(ctx context.Context) (int, error) {
	return db.Value[int](ctx, s.DB, `SELECT COUNT(*) FROM expectations WHERE due_at IS NULL`)
}

// HeardAt records a delivery that no note told of.
func (o Overdue) HeardAt(tx *db.Tx, at time.Time) { tx.Exec(heardSQL, o.ID, at) }

// LookAgain puts off the next look.
func (o Overdue) LookAgain(tx *db.Tx, at time.Time) {
	tx.Exec(`UPDATE expectations SET due_at = $3 WHERE webhook_id = $1 AND due_at = $2`, o.ID, o.dueAt, at)
}

// CallSilent reports false if a delivery, a change or another replica came first.
func (o Overdue) CallSilent(ctx context.Context, tx *db.Tx) (bool, error) {
	_, err := db.Value[string](ctx, tx, `UPDATE expectations SET due_at = NULL WHERE webhook_id = $1 AND due_at = $2 RETURNING webhook_id`, o.ID, o.dueAt)
	return err == nil, db.Or(err, nil)
}
