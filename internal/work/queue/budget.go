package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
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
func lastDay(ctx context.Context, q db.Querier, e *endpoint.Endpoint, queues []string, now time.Time) ([]minute, error) {
	since := now.Add(-BudgetWindow)
	sql := `SELECT last_at, cost, dearest, unknown, 0 FROM costs WHERE endpoint_id = $1 AND last_at > $2 AND minute >= $3`
	args := []any{e.ID, since, since.Truncate(time.Minute)}
	for _, name := range queues {
		args = append(args, name)
		sql += fmt.Sprintf(` UNION ALL SELECT MAX(claimed_at), 0, 0, COUNT(ended_at), COUNT(*) - COUNT(ended_at) FROM attempts
			WHERE endpoint_id = $1 AND queue = $%d AND claimed_at > $2 AND %s GROUP BY claimed_at / 60000000`, len(args), unpriced)
	}
	day, err := db.All(ctx, q, func(m *minute) []any { return []any{&m.lastAt, &m.cost, &m.dearest, &m.ended, &m.running} }, sql, args...)
	slices.SortFunc(day, func(a, b minute) int { return b.lastAt.Compare(a.lastAt) })
	return day, err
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
