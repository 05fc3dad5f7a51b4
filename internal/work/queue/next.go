package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// compared is how many of a queue's oldest pending todos fewest_attempts looks
// at. No index has them in that order.
const compared = 1000

// NextInput asks for the oldest pending todo.
type NextInput struct {
	endpoint.Ref
	Queue          string   `json:"queue,omitempty" doc:"Only from this queue. The default is all that are granted."`
	Queues         []string `json:"queues,omitempty" maxItems:"100" doc:"Only from these queues, and from queue if that is given too."`
	WaitSeconds    int      `json:"wait_seconds,omitempty" minimum:"0" maximum:"55" doc:"If nothing is pending, wait this long for something."`
	OnlyIfIn       bool     `json:"only_if_in,omitempty" doc:"Claim nothing while the endpoint is out."`
	FewestAttempts bool     `json:"fewest_attempts,omitempty" doc:"Take the todo with the fewest attempts, among the 1,000 oldest of each queue."`
	Terms
}

// named returns the queues that the claim is narrowed to, in one order, or none.
func (in NextInput) named() (names []string) {
	for _, name := range append(slices.Clip(in.Queues), in.Queue) {
		if name != "" {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Next is the result of ClaimNext.
type Next struct {
	Empty bool  `json:"empty" doc:"Nothing was pending, or held says why nothing was claimed."`
	Todo  *Work `json:"todo,omitempty"`
	Hold
	Lease
}

// ClaimNext leases the oldest pending todo, and waits for one if asked to.
func (q *Queue) ClaimNext(ctx context.Context, who endpoint.Caller, in NextInput) (Next, error) {
	next, err := q.claimOrWait(ctx, who, in)
	if errors.Is(ctx.Err(), context.Canceled) && fault.Is(err, fault.Unavailable) {
		return Next{Empty: true}, nil // called off between two looks
	}
	return next, err
}

func (q *Queue) claimOrWait(ctx context.Context, who endpoint.Caller, in NextInput) (Next, error) {
	e, err := q.endpoints.Live(ctx, who, in.Ref)
	if err != nil {
		return Next{}, err
	}
	if in.WaitSeconds == 0 {
		return q.claimNow(ctx, e, in)
	}
	// Join the waiters before the first look, or a todo could slip in between.
	w := q.waiters.join(e.ID, in.named(), in.OnlyIfIn)
	defer q.waiters.leave(w)
	if holdOn(e, in.OnlyIfIn, q.clock.Now()) != nil { // it may have ended since e was read, and woken nobody
		if e, err = q.reread(ctx, who, e.Slug); err != nil {
			return Next{}, err
		}
	}
	next, err := q.claimNow(ctx, e, in)
	if err != nil || !next.Empty {
		return next, err
	}
	timeout := q.clock.NewTimer(time.Duration(in.WaitSeconds) * time.Second)
	defer timeout.Stop()
	for q.waiters.wait(ctx, w, timeout.Chan()) {
		if e, err = q.reread(ctx, who, e.Slug); err != nil {
			return Next{}, err
		}
		if next, err = q.claimNow(ctx, e, in); err != nil || !next.Empty {
			return next, err
		}
		if next.Held == endpoint.Out { // the wake-up may be of use to one that does not rest
			q.waiters.nudge(e.ID, false)
		}
	}
	// A hold may have begun or ended since the last look. If this fails, that look's word stands.
	if found, err := q.endpoints.Load(ctx, []string{e.ID}); err == nil && len(found) == 1 {
		next.Hold = *cmp.Or(holdOn(found[0], in.OnlyIfIn, q.clock.Now()), &Hold{})
	}
	return next, nil
}

// reread returns the endpoint as it is now. The token or the grants may have changed too.
func (q *Queue) reread(ctx context.Context, who endpoint.Caller, slug string) (endpoint.Endpoint, error) {
	who, err := q.endpoints.Refresh(ctx, who)
	if err == nil {
		err = who.May("claim_next")
	}
	if err != nil {
		return endpoint.Endpoint{}, err
	}
	return q.endpoints.Live(ctx, who, endpoint.Ref{Endpoint: slug})
}

func (q *Queue) claimNow(ctx context.Context, e endpoint.Endpoint, in NextInput) (Next, error) {
	queues := in.named()
	for _, name := range queues {
		field := "queues"
		if strings.EqualFold(name, in.Queue) {
			field = "queue"
		}
		if _, err := e.Queue(field, name); err != nil {
			return Next{}, err
		}
	}
	if len(queues) == 0 {
		queues = e.Queues
	}
	q.metrics.looks.Inc()
	if hold := holdOn(e, in.OnlyIfIn, q.clock.Now()); hold != nil {
		return Next{Empty: true, Hold: *hold}, nil
	}
	c, want := &claimer{ctx: ctx, terms: in.Terms}, wanted{e.ID, strings.Join(queues, "\n"), in.FewestAttempts}
	err := q.claims.Do(ctx, want, c, func(ctx context.Context, claimers []*claimer) error { return q.serve(ctx, want, claimers, skipLocked) })
	// A locked todo is usually being claimed. But the lock may be a late call from
	// its last worker, and an agent that hears "empty" leaves; so wait before saying that.
	if err == nil && c.passedOver {
		err = q.serve(ctx, want, []*claimer{c}, waitForLocks)
	}
	if c.row != nil {
		got, err := q.handOver(ctx, c)
		if errors.Is(err, event.ErrDamaged) { // that todo is a dead letter now, and the next may be whole
			return q.claimNow(ctx, e, in)
		}
		return Next{Todo: &got.Work, Lease: got.Lease}, err
	}
	if held, ok := errors.AsType[heldError](err); ok {
		return Next{Empty: true, Hold: held.Hold}, nil
	}
	return Next{Empty: true}, err
}

// wanted is what claims must have in common to be served together.
type wanted struct {
	endpointID     string
	queues         string // one on each line
	fewestAttempts bool
}

// oldestPending picks, from todos t, up to $3 of endpoint $1 in queue $2.
const oldestPending = `WHERE t.state = 'pending' AND t.endpoint_id = $1 AND t.queue = $2 ORDER BY t.created_at LIMIT $3`

// lockNext locks the n todos that are next in a queue.
func (w wanted) lockNext(ctx context.Context, tx *db.Tx, queue string, n int, lock locking) ([]row, error) {
	if !w.fewestAttempts {
		return db.All(ctx, tx, (*row).fields, selectTodos+oldestPending+string(lock), w.endpointID, queue, n)
	}
	ids, err := db.Values[string](ctx, tx, `SELECT t.id FROM todos t `+oldestPending, w.endpointID, queue, compared)
	if err != nil {
		return nil, err
	}
	// Only the ids may pick an index. The state would pass every owner's pending todos.
	return db.All(ctx, tx, (*row).fields, selectTodos+`WHERE t.id = ANY($1) AND t.state || '' = 'pending'
		ORDER BY t.attempt, t.created_at LIMIT $2`+string(lock), ids, n)
}

// serve leases the next todos to as many of the claimers as it can.
func (q *Queue) serve(ctx context.Context, w wanted, claimers []*claimer, lock locking) error {
	turns, err := q.inTurn(ctx, w, len(claimers))
	if err != nil {
		return err
	}
	owed := 0
	for _, t := range turns {
		if owed += t.share; owed == 0 {
			continue
		}
		got, err := q.lease(ctx, claimers, func(tx *db.Tx) ([]row, error) {
			rows, err := w.lockNext(ctx, tx, t.queue, owed, lock)
			return slices.DeleteFunc(rows, func(r row) bool { return r.revoked }), err
		})
		if owed -= got; err != nil {
			return err
		}
	}
	for i, c := range wanting(claimers) {
		c.passedOver = i < owed
	}
	return nil
}

// turn is a queue that has pending work, and its share of the todos that are next.
type turn struct {
	queue string
	share int
}

// inTurn shares the next n todos among the queues, and returns the one with the
// very next first. It only reads, so an idle worker never touches the write path.
func (q *Queue) inTurn(ctx context.Context, w wanted, n int) ([]turn, error) {
	type head struct {
		queue     string
		attempts  int
		createdAt time.Time
	}
	query := `SELECT t.queue, 0, t.created_at FROM todos t ` + oldestPending // attempts have no say
	looked := n
	if w.fewestAttempts {
		query, looked = `SELECT t.queue, t.attempt, t.created_at FROM todos t `+oldestPending, compared
	}
	var heads []head
	for name := range strings.SplitSeq(w.queues, "\n") {
		found, err := db.All(ctx, q.db, func(h *head) []any { return []any{&h.queue, &h.attempts, &h.createdAt} }, query, w.endpointID, name, looked)
		if err != nil {
			return nil, err
		}
		heads = append(heads, found...)
	}
	slices.SortFunc(heads, func(a, b head) int {
		return cmp.Or(cmp.Compare(a.attempts, b.attempts), a.createdAt.Compare(b.createdAt))
	})
	var turns []turn
	for place, h := range heads {
		i := slices.IndexFunc(turns, func(t turn) bool { return t.queue == h.queue })
		if i < 0 {
			i, turns = len(turns), append(turns, turn{queue: h.queue})
		}
		if place < n {
			turns[i].share++
		}
	}
	return turns, nil
}
