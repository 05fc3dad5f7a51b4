package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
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
	endpointIDs, err := endpoint.IDs(ctx, q.db, ownerID)
	if err != nil {
		return nil, err
	}
	groups, err := q.groups(ctx, endpointIDs, openStates...)
	var work []OpenWork
	for _, g := range groups {
		if len(work) == 0 || work[len(work)-1].Queue != g.queue {
			work = append(work, OpenWork{Queue: g.queue})
		}
		switch w := &work[len(work)-1]; g.state {
		case pending:
			w.Pending, w.Oldest = g.count, g.oldest
		case claimed:
			w.Claimed = g.count
		default:
			w.Retrying = g.count
		}
	}
	return work, err
}

// StalledLeases is the attempts in one queue that came to nothing, or are taking long.
type StalledLeases struct {
	Queue           string
	Lapsed, Overdue int
}

// StalledLeases counts the leases that lapsed in a period, and those that are
// still held and were taken before takenBefore.
func (q *Queue) StalledLeases(ctx context.Context, ownerID string, after, until, takenBefore time.Time) ([]StalledLeases, error) {
	endpointIDs, err := endpoint.IDs(ctx, q.db, ownerID)
	if err != nil {
		return nil, err
	}
	return db.All(ctx, q.db, func(s *StalledLeases) []any { return []any{&s.Queue, &s.Lapsed, &s.Overdue} },
		`SELECT queue, COUNT(*) FILTER (WHERE lapsed), COUNT(*) FILTER (WHERE NOT lapsed) FROM (
			SELECT queue, TRUE AS lapsed FROM attempts WHERE endpoint_id = ANY($5) AND outcome = 'lease_expired' AND ended_at > $2 AND ended_at <= $3
			UNION ALL
			SELECT t.queue, FALSE FROM todos t WHERE t.owner_id = $1 AND t.state = 'claimed'
				AND (SELECT claimed_at FROM attempts WHERE todo_id = t.id AND seq = t.claims) < $4
		) AS stalled GROUP BY queue`, ownerID, after, until, takenBefore, endpointIDs)
}
