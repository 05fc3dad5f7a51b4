package queue

import (
	"context"
	"fmt"
	"maps"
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
	ownerID string
	// endpointID is empty for claims on several of the owner's endpoints, none of them limited.
	endpointID     string
	queues         string // one on each line
	fewestAttempts bool
	onlyUntried    bool
	// limited is set if the endpoint has an hourly cap or a budget.
	limited bool
}

// picked is an endpoint's next todos, in order.
type picked struct{ endpointID, ids string }

// pick returns the n todos that are next on each endpoint. This is the only place that
// knows the order. It only reads, so an idle worker never touches the write path.
func (q *Queue) pick(ctx context.Context, w wanted, endpointIDs []string, n int) ([]picked, error) {
	const order = "priority, created_at"
	attempts, looked, only := "0", n, ""
	if w.fewestAttempts || w.onlyUntried {
		attempts, looked = "attempt", compared
	}
	if w.onlyUntried {
		only = "WHERE attempts = 0 "
	}
	// Each queue is read on its own, so that no claim passes over another queue's backlog.
	args, queues := []any{endpointIDs, looked, n}, []string{}
	for name := range strings.SplitSeq(w.queues, "\n") {
		args = append(args, name)
		queues = append(queues, fmt.Sprintf(`SELECT * FROM (SELECT id, %s AS attempts, %s FROM todos
			WHERE endpoint_id = e.id AND state = 'pending' AND queue = $%d ORDER BY %[2]s LIMIT $2) AS queue%[3]d`, attempts, order, len(args)))
	}
	return db.All(ctx, q.DB, func(p *picked) []any { return []any{&p.endpointID, &p.ids} },
		`SELECT e.id, (SELECT COALESCE(string_agg(id, ' ' ORDER BY attempts, `+order+`), '') FROM (
			SELECT * FROM (`+strings.Join(queues, " UNION ALL ")+`) AS pending `+only+`ORDER BY attempts, `+order+` LIMIT $3) AS next)
		FROM endpoints e WHERE e.id = ANY($1)`, args...)
}

// take leases the next todo to c, in a batch with the claims that are like it.
func (q *Queue) take(ctx context.Context, w wanted, c *claimer) error {
	shared := w
	if !w.limited {
		shared.endpointID = ""
	}
	err := q.claims.Do(ctx, shared, c, func(ctx context.Context, claimers []*claimer) error {
		return q.serve(ctx, shared, claimers, skipLocked)
	})
	// A locked todo is usually being claimed. But the lock may be a late call from
	// its last worker, and an agent that hears "empty" leaves; so wait before saying that.
	// A batch of several endpoints may also have failed for another's todo.
	if err == nil && c.passedOver || refused(err) && !w.limited && c.row == nil {
		c.passedOver = false
		err = q.serve(ctx, w, []*claimer{c}, waitForLocks)
	}
	return err
}

// serve leases the next todos to as many of the claimers as it can. If some are
// gone, locked or out of turn by the time that it gets to them, it goes on to those behind.
func (q *Queue) serve(ctx context.Context, w wanted, claimers []*claimer, lock locking) error {
	missed := map[string][]string{} // by endpoint
	for again := true; again; {
		next, err := q.nextFor(ctx, w, wanting(claimers), missed)
		if err != nil {
			return err
		}
		ids := slices.Concat(slices.Collect(maps.Values(next))...)
		if len(ids) == 0 {
			break
		}
		err = q.lease(ctx, claimers, w, func(c *Change) ([]*row, error) {
			rows, err := c.lock(ids, "", lock)
			return slices.DeleteFunc(rows, func(r *row) bool { return !w.takes(r) || !slices.Contains(next[r.endpointID], r.id) }), err
		})
		if err != nil {
			return err
		}
		again = false
		for endpointID, ids := range next {
			for _, id := range ids {
				if !slices.ContainsFunc(claimers, func(c *claimer) bool { return c.row != nil && c.row.id == id }) {
					missed[endpointID], again = append(missed[endpointID], id), true
				}
			}
		}
	}
	for _, c := range wanting(claimers) {
		if left := missed[c.endpointID]; len(left) > 0 {
			c.passedOver, missed[c.endpointID] = true, left[1:]
		}
	}
	return nil
}

// nextFor returns, by endpoint, a todo for each of the claimers, and none of those that were missed.
func (q *Queue) nextFor(ctx context.Context, w wanted, claimers []*claimer, missed map[string][]string) (map[string][]string, error) {
	next, asking, most := map[string][]string{}, map[string]int{}, 0
	for _, c := range claimers {
		asking[c.endpointID]++
		most = max(most, asking[c.endpointID]+len(missed[c.endpointID]))
	}
	if most == 0 {
		return nil, nil
	}
	found, err := q.pick(ctx, w, slices.Collect(maps.Keys(asking)), most)
	for _, p := range found {
		ids := slices.DeleteFunc(strings.Fields(p.ids), func(id string) bool { return slices.Contains(missed[p.endpointID], id) })
		next[p.endpointID] = ids[:min(len(ids), asking[p.endpointID])]
	}
	return next, err
}

// takes checks a picked todo again, since its owner may have moved it, or another worker tried it, meanwhile.
func (w wanted) takes(r *row) bool {
	if w.onlyUntried && r.attempt > 0 {
		return false
	}
	return r.state == state.Pending && slices.Contains(strings.Split(w.queues, "\n"), r.queue)
}
