package queue

import (
	"context"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

var openStates = []state{claimed, retrying, pending}

// perState repeats a query for each state, which takes the place of :state, and
// joins the results. Given state IN (…), PostgreSQL may read the index's entries
// for every state and filter them.
func perState(states []state, query string) string {
	parts := make([]string, len(states))
	for i, s := range states {
		parts[i] = strings.ReplaceAll(query, ":state", "'"+string(s)+"'")
	}
	return strings.Join(parts, " UNION ALL ")
}

// group is the todos of one queue, by name across endpoints, in one state.
type group struct {
	queue  string
	state  state
	count  int
	oldest time.Time
}

// groups returns them in the order of their queues. It reads an index entry for
// each todo. The inner grouping follows that index, which saves sorting them.
func (q *Queue) groups(ctx context.Context, endpointIDs []string, states ...state) ([]group, error) {
	return db.All(ctx, q.db, func(g *group) []any { return []any{&g.queue, &g.state, &g.count, &g.oldest} },
		`SELECT queue, state, CAST(SUM(n) AS BIGINT), MIN(oldest) FROM (`+perState(states,
			`SELECT queue, state, COUNT(*) AS n, MIN(ready_at) AS oldest FROM todos
			WHERE endpoint_id = ANY($1) AND state = :state GROUP BY endpoint_id, state, queue`,
		)+`) AS by_endpoint GROUP BY queue, state ORDER BY queue`, endpointIDs)
}
