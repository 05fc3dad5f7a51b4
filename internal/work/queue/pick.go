package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// compared is how many of a queue's first pending todos fewest_attempts and
// only_untried look at. No index has them in that order.
const compared = 1000

// wanted is what claims must have in common to be served together.
type wanted struct {
	endpointID     string
	queues         string // one on each line
	fewestAttempts bool
	onlyUntried    bool
	// limited is set if the endpoint has an hourly cap or a budget.
	limited bool
}

// pick returns the n todos that are next, in order. This is the only place that
// knows the order. It only reads, so an idle worker never touches the write path.
func (q *Queue) pick(ctx context.Context, w wanted, n int) ([]string, error) {
	const order = "priority, created_at"
	attempts, looked, only := "0", n, ""
	if w.fewestAttempts || w.onlyUntried {
		attempts, looked = "attempt", compared
	}
	if w.onlyUntried {
		only = "WHERE attempts = 0 "
	}
	// Each queue is read on its own, so that no claim passes over another queue's backlog.
	args, queues := []any{w.endpointID, looked, n}, []string{}
	for name := range strings.SplitSeq(w.queues, "\n") {
		args = append(args, name)
		queues = append(queues, fmt.Sprintf(`SELECT * FROM (SELECT id, %s AS attempts, %s FROM todos
			WHERE endpoint_id = $1 AND state = 'pending' AND queue = $%d ORDER BY %[2]s LIMIT $2) AS queue%[3]d`, attempts, order, len(args)))
	}
	return db.Values[string](ctx, q.DB, `SELECT id FROM (`+strings.Join(queues, " UNION ALL ")+`) AS next `+only+`ORDER BY attempts, `+order+` LIMIT $3`, args...)
}

// take leases the next todo to c, in a batch with the claims that are like it.
func (q *Queue) take(ctx context.Context, w wanted, c *claimer) error {
	err := q.claims.Do(ctx, w, c, func(ctx context.Context, claimers []*claimer) error { return q.serve(ctx, w, claimers, skipLocked) })
	// A locked todo is usually being claimed. But the lock may be a late call from
	// its last worker, and an agent that hears "empty" leaves; so wait before saying that.
	if err == nil && c.passedOver {
		err = q.serve(ctx, w, []*claimer{c}, waitForLocks)
	}
	return err
}

// serve leases the next todos to as many of the claimers as it can. If some are
// gone, locked or out of turn by the time that it gets to them, it goes on to those behind.
func (q *Queue) serve(ctx context.Context, w wanted, claimers []*claimer, lock locking) error {
	var missed []string
	for again := true; again && len(wanting(claimers)) > 0; {
		ids, err := q.pick(ctx, w, len(wanting(claimers))+len(missed))
		if err != nil {
			return err
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(missed, id) })
		if len(ids) == 0 {
			break
		}
		before := len(missed)
		err = q.lease(ctx, claimers, w, func(c *Change) ([]*row, error) {
			rows, err := c.lock(ids, "", lock)
			return slices.DeleteFunc(rows, func(r *row) bool { return !w.takes(r) }), err
		})
		if err != nil {
			return err
		}
		for _, id := range ids {
			if !slices.ContainsFunc(claimers, func(c *claimer) bool { return c.row != nil && c.row.id == id }) {
				missed = append(missed, id)
			}
		}
		again = len(missed) > before
	}
	for i, c := range wanting(claimers) {
		c.passedOver = i < len(missed)
	}
	return nil
}

// takes checks a picked todo again, since its owner may have moved it, or another worker tried it, meanwhile.
func (w wanted) takes(r *row) bool {
	if w.onlyUntried && r.attempt > 0 {
		return false
	}
	return r.state == state.Pending && r.endpointID == w.endpointID && slices.Contains(strings.Split(w.queues, "\n"), r.queue)
}
