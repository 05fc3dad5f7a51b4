package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/db"
)

// waiters is the claims on this replica that wait for work. A todo wakes one
// of them, not all. That one wakes the next as it leaves, in case there is
// more, so a backlog spreads through them without a stampede.
type waiters struct {
	mu         sync.Mutex
	byEndpoint map[string][]*waiter
	closing    chan struct{}
	close      func()
}

type waiter struct {
	endpointID string
	queue      string // empty for any
	woken      chan struct{}
	everWoken  bool // guarded by waiters.mu
}

func newWaiters() *waiters {
	closing := make(chan struct{})
	return &waiters{byEndpoint: map[string][]*waiter{}, closing: closing, close: sync.OnceFunc(func() { close(closing) })}
}

func (ws *waiters) join(endpointID, queue string) *waiter {
	w := &waiter{endpointID: endpointID, queue: queue, woken: make(chan struct{}, 1)}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.byEndpoint[endpointID] = append(ws.byEndpoint[endpointID], w)
	return w
}

func (ws *waiters) leave(w *waiter) {
	ws.mu.Lock()
	rest := slices.DeleteFunc(ws.byEndpoint[w.endpointID], func(other *waiter) bool { return other == w })
	if ws.byEndpoint[w.endpointID] = rest; len(rest) == 0 {
		delete(ws.byEndpoint, w.endpointID)
	}
	passOn := w.everWoken
	ws.mu.Unlock()
	if passOn {
		ws.nudge(w.endpointID)
	}
}

// wait reports whether w was woken, and should look again.
func (ws *waiters) wait(ctx context.Context, w *waiter, timeout <-chan time.Time) bool {
	select {
	case <-w.woken:
		return true
	case <-timeout:
	case <-ws.closing:
	case <-ctx.Done():
	}
	return false
}

// wake wakes one waiter that can take a todo from the queue.
func (ws *waiters) wake(endpointID, queue string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.byEndpoint[endpointID] {
		if (w.queue == "" || w.queue == queue) && w.wake() {
			return
		}
	}
}

// nudge is wake for when the queue is unknown: it wakes the first waiter for each.
func (ws *waiters) nudge(endpointID string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	var covered []string
	for _, w := range ws.byEndpoint[endpointID] {
		if !slices.Contains(covered, w.queue) {
			covered = append(covered, w.queue)
			w.wake()
		}
	}
}

func (w *waiter) wake() bool {
	select {
	case w.woken <- struct{}{}:
		w.everWoken = true
		return true
	default:
		return false
	}
}

// Listen wakes waiting claims for todos that other replicas made, until ctx ends.
func (q *Queue) Listen(ctx context.Context) { q.db.Listen(ctx, q.waiters.nudge) }

// hasPending is a condition on endpoints. It is not an EXISTS, which a planner
// may turn into a pass over every pending todo.
const hasPending = `(SELECT 1 FROM todos WHERE endpoint_id = endpoints.id AND state = 'pending' ORDER BY queue LIMIT 1) = 1`

// Poll wakes waiting claims whose signal was lost, with one query for them all.
func (q *Queue) Poll(ctx context.Context) error {
	q.waiters.mu.Lock()
	waiting := slices.Collect(maps.Keys(q.waiters.byEndpoint))
	q.waiters.mu.Unlock()
	if len(waiting) == 0 {
		return nil
	}
	busy, err := db.Values[string](ctx, q.db, `SELECT id FROM endpoints WHERE id = ANY($1) AND `+hasPending, waiting)
	for _, endpointID := range busy {
		q.waiters.nudge(endpointID)
	}
	return err
}

// StopWaiting ends every waiting claim as empty, now and from now on, so that
// a shutdown need not sit them out.
func (q *Queue) StopWaiting() { q.waiters.close() }
