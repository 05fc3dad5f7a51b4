package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/money"
)

// BudgetWindow is the day of max_cost_per_day. It slides.
const BudgetWindow = 24 * time.Hour

// minute is what counts against a budget from one minute, the last of it at lastAt.
// Of its runs of unknown cost, some have ended and some are running.
type minute struct {
	lastAt         time.Time
	cost, dearest  int
	ended, running int
}

// lastDay returns e's minutes, newest first. It is one statement, so a run that
// is pruned meanwhile counts once.
func lastDay(ctx context.Context, q db.Querier, endpointID string, now time.Time) ([]minute, error) {
	since := now.Add(-BudgetWindow)
	day, err := db.All(ctx, q, func(m *minute) []any { return []any{&m.lastAt, &m.cost, &m.dearest, &m.ended, &m.running} },
		`SELECT last_at, cost, dearest, unknown, 0 FROM costs WHERE endpoint_id = $1 AND last_at > $2 AND minute >= $3
		UNION ALL SELECT MAX(claimed_at), 0, 0, COUNT(ended_at), COUNT(*) - COUNT(ended_at) FROM attempts
		WHERE endpoint_id = $1 AND claimed_at > $2 AND budgeted AND `+unpriced+` GROUP BY claimed_at / 60000000`, endpointID, since, since.Truncate(time.Minute))
	slices.SortFunc(day, func(a, b minute) int { return b.lastAt.Compare(a.lastAt) })
	return day, err
}

// earlierRuns is how many of each queue's latest claims a new budget looks at.
const earlierRuns = 500

// countEarlierRuns has a budget count the runs of unknown cost from before it was set.
// It passes over one that is being reported on, since waiting for that could deadlock.
func countEarlierRuns(ctx context.Context, tx *db.Tx, endpointID string, now time.Time) error {
	queues, err := claimedQueues(ctx, tx, endpointID)
	for i := 0; err == nil && i < len(queues); i++ {
		var locked []lease
		locked, err = db.All(ctx, tx, func(l *lease) []any { return []any{&l.todoID, &l.seq} }, `SELECT todo_id, seq FROM (SELECT todo_id, seq, budgeted, cost FROM attempts
			WHERE endpoint_id = $1 AND queue = $2 AND claimed_at > $3 ORDER BY claimed_at DESC LIMIT $4 FOR NO KEY UPDATE SKIP LOCKED) AS latest
			WHERE cost < 0 AND NOT budgeted`, endpointID, queues[i], now.Add(-BudgetWindow), earlierRuns)
		// It writes only what it has locked, since another attempt of the same todo may be the one passed over.
		var ids, runs []string
		for _, l := range locked {
			ids, runs = append(ids, l.todoID), append(runs, runOf(l.todoID, l.seq))
		}
		tx.Exec(`UPDATE attempts SET budgeted = TRUE WHERE todo_id = ANY($1) AND todo_id || ' ' || CAST(seq AS TEXT) = ANY($2)`, ids, runs)
	}
	return err
}

// fullUntil returns when enough of the day has left the window to leave room in
// the budget, or the zero time if there is room. A run of unknown cost counts as
// the dearest that is still in the window, or as a dollar if none cost anything.
func fullUntil(day []minute, budget money.USD, withRunning bool) (until time.Time) {
	var cost, dearest, unknown int
	for i, m := range day {
		cost, dearest, unknown = cost+m.cost, max(dearest, m.dearest), unknown+m.ended
		if withRunning {
			unknown += m.running
		}
		switch {
		case i+1 < len(day) && day[i+1].lastAt.Equal(m.lastAt): // they leave together
		case cost+unknown*cmp.Or(dearest, int(money.Dollar)) < int(budget):
			until = time.Time{}
		case until.IsZero():
			until = m.lastAt.Add(BudgetWindow)
		}
	}
	return until
}

// FollowBudgets looks again at endpoints whose budget is full only for attempts
// that are running. One that is canceled or lapses ends with no call that would.
func (q *Queue) FollowBudgets(ctx context.Context) error {
	now := db.Now(q.Clock)
	ids, err := db.Values[string](ctx, q.DB, `SELECT id FROM endpoints
		WHERE restand_at > $1 AND revoked_at IS NULL AND over_budget AND COALESCE(spent_until, 0) <= $1`, now)
	if err != nil || len(ids) == 0 {
		return err
	}
	found, err := q.Endpoints.Load(ctx, ids)
	for _, e := range found {
		// Most looks change nothing, and need no lock.
		limit, failed := limitOf(ctx, q.DB, &e, now)
		if failed == nil && limit != e.Limit {
			failed = q.DB.Tx(ctx, func(tx *db.Tx) error {
				e, err := q.Endpoints.Lock(ctx, tx, e.ID)
				if err != nil {
					return err
				}
				return q.recount(ctx, tx, &e)
			})
		}
		if !fault.Is(failed, fault.Conflict) { // which is its revocation
			err = errors.Join(err, failed)
		}
	}
	return err
}
