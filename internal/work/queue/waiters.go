package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
)

// waiters is the claims on this replica that wait for work. A todo wakes one
// of them, not all. That one wakes the next as it leaves, in case there is
// more, so a backlog spreads through them without a stampede.
type waiters struct {
	mu         sync.Mutex
	byEndpoint map[string][]*waiter
	// called is the endpoints whose workers have called since the last SeenWorkers, and whether to wait.
	called  map[string]bool
	closing chan struct{}
	close   func()
}

type waiter struct {
	endpointID string
	queues     []string // empty for any
	onlyIfIn   bool
	// onlyUntried is set if it may leave a pending todo, so that waking it is not enough.
	onlyUntried bool
	woken       chan struct{}
	// looking is set from a wake-up until it has found nothing, and waits again.
	looking bool
}

func newWaiters() *waiters {
	closing := make(chan struct{})
	return &waiters{byEndpoint: map[string][]*waiter{}, called: map[string]bool{}, closing: closing, close: sync.OnceFunc(func() { close(closing) })}
}

func (ws *waiters) join(endpointID string, in wire.NextInput) *waiter {
	w := &waiter{endpointID: endpointID, queues: namedQueues(in), onlyIfIn: in.OnlyIfIn, onlyUntried: in.OnlyUntried, woken: make(chan struct{}, 1)}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.byEndpoint[endpointID] = append(ws.byEndpoint[endpointID], w)
	ws.called[endpointID] = true
	return w
}

// note records a worker's call that does not wait.
func (ws *waiters) note(endpointID string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if !ws.called[endpointID] {
		ws.called[endpointID] = false
	}
}

func (ws *waiters) count() (n int) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, waiting := range ws.byEndpoint {
		n += len(waiting)
	}
	return n
}

// SeenWorkers returns the endpoints whose workers have called this replica since it was
// last asked, or are waiting on it. The value is set for those that waited.
func (q *Queue) SeenWorkers() map[string]bool {
	ws := q.waiters
	ws.mu.Lock()
	defer ws.mu.Unlock()
	seen := ws.called
	ws.called = map[string]bool{}
	for endpointID := range ws.byEndpoint {
		seen[endpointID] = true
	}
	return seen
}

func (ws *waiters) leave(w *waiter) {
	ws.mu.Lock()
	rest := slices.DeleteFunc(ws.byEndpoint[w.endpointID], func(other *waiter) bool { return other == w })
	ws.byEndpoint[w.endpointID] = rest
	if len(rest) == 0 {
		delete(ws.byEndpoint, w.endpointID)
	}
	passOn := w.looking || len(w.woken) > 0
	ws.mu.Unlock()
	if passOn {
		ws.nudge(w.endpointID, true)
	}
}

// wait reports whether w was woken, and should look again.
func (ws *waiters) wait(ctx context.Context, w *waiter, timeout <-chan time.Time) bool {
	w.looking = false
	select {
	case <-w.woken:
		w.looking = true
	case <-timeout:
	case <-ws.closing:
	case <-ctx.Done():
	}
	return w.looking
}

// wake wakes one waiter that can take a todo from the queue.
func (ws *waiters) wake(endpointID, queue string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.byEndpoint[endpointID] {
		if (len(w.queues) == 0 || slices.Contains(w.queues, queue)) && w.wake() && !w.onlyUntried {
			return
		}
	}
}

// nudge is wake for when the queue is unknown: it wakes the first waiter for each
// choice of queues. Unless the endpoint may be in, it passes over those that rest while it is out.
func (ws *waiters) nudge(endpointID string, in bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	var covered [][]string
	for _, w := range ws.byEndpoint[endpointID] {
		alike := func(queues []string) bool { return slices.Equal(queues, w.queues) }
		if (in || !w.onlyIfIn) && !slices.ContainsFunc(covered, alike) {
			if !w.onlyUntried {
				covered = append(covered, w.queues)
			}
			w.wake()
		}
	}
}

func (w *waiter) wake() bool {
	select {
	case w.woken <- struct{}{}:
		return true
	default:
		return false
	}
}

// Listen passes on the signals of other replicas, until ctx ends.
func (q *Queue) Listen(ctx context.Context) { q.DB.Listen(ctx, q.wake) }

func (q *Queue) wake(endpointID string) {
	q.waiters.nudge(endpointID, true)
	q.Woken(endpointID)
}

// EndpointReturned wakes the claims that waited for a pause, a cap or a time out to end.
func (q *Queue) EndpointReturned(tx *db.Tx, r endpoint.Return) {
	tx.AfterCommit(func() {
		q.wake(r.EndpointID)
		q.DB.Signal(r.EndpointID)
	})
}

// hasPending is a condition on endpoints. It is not an EXISTS, which a planner
// may turn into a pass over every pending todo.
const hasPending = `(SELECT 1 FROM todos WHERE endpoint_id = endpoints.id AND state = 'pending' ORDER BY queue LIMIT 1) = 1`

// Poll wakes waiting claims whose signal was lost, with one query for them all.
func (q *Queue) Poll(ctx context.Context) error {
	q.waiters.mu.Lock()
	waiting := slices.Collect(maps.Keys(q.waiters.byEndpoint))
	q.waiters.mu.Unlock()
	busy, err := q.Claimable(ctx, waiting)
	for _, e := range busy {
		q.waiters.nudge(e.ID, e.In)
	}
	return err
}

// Busy is an endpoint with work that can be claimed.
type Busy struct {
	ID string
	In bool
}

// Claimable returns those of the endpoints that have pending work and are not blocked.
func (q *Queue) Claimable(ctx context.Context, endpointIDs []string) ([]Busy, error) {
	if len(endpointIDs) == 0 {
		return nil, nil
	}
	return db.All(ctx, q.DB, func(b *Busy) []any { return []any{&b.ID, &b.In} }, `SELECT id, presence = 'in' FROM endpoints
		WHERE id = ANY($1) AND NOT paused AND capped_until IS NULL AND `+hasPending, endpointIDs)
}

// StopWaiting ends every waiting claim as empty, now and from now on, so that
// a shutdown need not sit them out.
func (q *Queue) StopWaiting() { q.waiters.close() }
