package webhook

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// maxUnstored bounds the counts that wait in memory while the database is away.
const maxUnstored = 10_000

// Refusal counts the deliveries that a webhook turned away for one cause.
// Anyone can cause one, so it holds nothing that they wrote.
type Refusal struct {
	WebhookID string     `json:"webhook_id"`
	Code      fault.Code `json:"code"`
	Cause     string     `json:"cause"`
	Count     int        `json:"count"`
	From      string     `json:"from" doc:"The address of the last."`
	FirstAt   time.Time  `json:"first_at"`
	LastAt    time.Time  `json:"last_at"`
}

// refusalLog gathers refusals between two writes, so that a flood of bad
// requests costs one row a second.
type refusalLog struct {
	// storing lets a reader wait for counts that are on their way to the database.
	storing sync.Mutex
	mu      sync.Mutex
	counts  map[[2]string]Refusal
}

func (l *refusalLog) add(r Refusal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [2]string{r.WebhookID, r.Cause}
	other, known := l.counts[key]
	switch {
	case !known && len(l.counts) >= maxUnstored:
		return
	case l.counts == nil:
		l.counts = map[[2]string]Refusal{}
	case known && other.LastAt.After(r.LastAt):
		r, other = other, r
	}
	if known {
		r.Count, r.FirstAt = r.Count+other.Count, other.FirstAt
	}
	l.counts[key] = r
}

// Refused counts a delivery that was not stored. cause must be one of a few fixed texts.
func (s *Webhooks) Refused(webhookID string, code fault.Code, cause, from string) {
	now := db.Now(s.Clock)
	s.refused.add(Refusal{webhookID, code, cause, 1, from, now, now})
}

// StoreRefusals writes this replica's counts. If it fails, they are kept for the next call.
func (s *Webhooks) StoreRefusals(ctx context.Context) error {
	l := &s.refused
	l.storing.Lock()
	defer l.storing.Unlock()
	l.mu.Lock()
	counts := l.counts
	l.counts = nil
	l.mu.Unlock()
	if len(counts) == 0 {
		return nil
	}
	err := s.DB.Tx(ctx, func(tx *db.Tx) error {
		// Replicas lock rows in one order.
		for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
			r := counts[key]
			tx.Exec(`INSERT INTO refusals (webhook_id, cause, code, count, sender, first_at, last_at)
				SELECT id, $2, $3, $4, $5, $6, $7 FROM webhooks WHERE id = $1
				ON CONFLICT (webhook_id, cause) DO UPDATE
				SET count = refusals.count + excluded.count, sender = excluded.sender, last_at = excluded.last_at`,
				r.WebhookID, r.Cause, r.Code, r.Count, r.From, r.FirstAt, r.LastAt)
		}
		return nil
	})
	if err != nil {
		for _, r := range counts {
			l.add(r)
		}
	}
	return err
}

// Refusals returns those of an owner's webhooks, the latest first. An endpoint
// or a webhook that is not empty narrows them.
func (s *Webhooks) Refusals(ctx context.Context, ownerID, endpointID, webhookID string) ([]Refusal, error) {
	_ = s.StoreRefusals(ctx) // what is stored is worth showing on a full disk too
	return db.All(ctx, s.DB, func(r *Refusal) []any {
		return []any{&r.WebhookID, &r.Code, &r.Cause, &r.Count, &r.From, &r.FirstAt, &r.LastAt}
	}, `SELECT r.webhook_id, r.code, r.cause, r.count, r.sender, r.first_at, r.last_at
		FROM endpoints e JOIN webhooks w ON w.endpoint_id = e.id JOIN refusals r ON r.webhook_id = w.id
		WHERE e.owner_id = $1 AND ($2 = '' OR e.id = $2) AND ($3 = '' OR w.id = $3) ORDER BY r.last_at DESC`, ownerID, endpointID, webhookID)
}

// Prune removes the refusals whose cause has not recurred since the cutoff, and forgets older messages.
func (s *Webhooks) Prune(ctx context.Context, cutoff time.Time) error {
	_, err := s.DB.Exec(ctx, `DELETE FROM refusals WHERE last_at < $1`, cutoff)
	return errors.Join(err, s.pruneMessages(ctx, cutoff))
}
