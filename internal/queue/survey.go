package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/db"
)

// The queries here sum up one owner's queues, by name across their endpoints.

// OpenWork is the unfinished todos in one queue.
type OpenWork struct {
	Queue                      string
	Pending, Claimed, Retrying int
	// Oldest is when the longest waiting of the pending ones became so.
	Oldest time.Time
}

// OpenWork returns the owner's queues that have any. It goes by their endpoints,
// whose index holds all that it reads.
func (q *Queue) OpenWork(ctx context.Context, ownerID string) ([]OpenWork, error) {
	return db.All(ctx, q.db, func(w *OpenWork) []any { return []any{&w.Queue, &w.Pending, &w.Claimed, &w.Retrying, &w.Oldest} },
		`SELECT queue, COUNT(*) FILTER (WHERE state = 'pending'), COUNT(*) FILTER (WHERE state = 'claimed'),
			COUNT(*) FILTER (WHERE state = 'retrying'), MIN(ready_at) FILTER (WHERE state = 'pending')
		FROM endpoints e JOIN todos t ON t.endpoint_id = e.id
		WHERE e.owner_id = $1 AND state IN ('pending', 'claimed', 'retrying') GROUP BY queue`, ownerID)
}

// StalledLeases is the attempts in one queue that came to nothing, or are taking long.
type StalledLeases struct {
	Queue           string
	Lapsed, Overdue int
}

// StalledLeases counts the leases that lapsed in a period, and those that are
// still held and were taken before takenBefore.
func (q *Queue) StalledLeases(ctx context.Context, ownerID string, after, until, takenBefore time.Time) ([]StalledLeases, error) {
	return db.All(ctx, q.db, func(s *StalledLeases) []any { return []any{&s.Queue, &s.Lapsed, &s.Overdue} },
		`SELECT queue, COUNT(*) FILTER (WHERE lapsed), COUNT(*) FILTER (WHERE NOT lapsed) FROM (
			SELECT a.queue, TRUE AS lapsed FROM endpoints e JOIN attempts a ON a.endpoint_id = e.id
			WHERE e.owner_id = $1 AND a.outcome = 'lease_expired' AND a.ended_at > $2 AND a.ended_at <= $3
			UNION ALL
			SELECT t.queue, FALSE FROM todos t WHERE t.owner_id = $1 AND t.state = 'claimed'
				AND (SELECT claimed_at FROM attempts WHERE todo_id = t.id AND seq = t.claims) < $4
		) AS stalled GROUP BY queue`, ownerID, after, until, takenBefore)
}
