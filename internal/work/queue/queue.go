// Package queue is the ledger of work: todos, their leases and attempts, dead
// letters, and the signal that a todo is ready.
//
//	pending ─claim─▶ claimed ─complete─▶ done
//	   ▲               ├─fail─▶ retrying ─▶ pending, after a wait
//	   └─release,lapse─┤
//	                   └─out of attempts, failed for good─▶ dead
//
// Its owner may cancel open work and retry the rest. Revoking an endpoint makes
// its open work dead.
package queue

import (
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/batch"
	"github.com/switchboard/switchboard/internal/platform/db"
)

// Queue is the todos of one instance.
type Queue struct {
	db          *db.DB
	clock       clockwork.Clock
	endpoints   *endpoint.Endpoints
	notifier    *outbox.Outbox
	waiters     *waiters
	subscribers []func(Ready)
	stirred     []func(endpointID string)
	metrics     metrics
	claims      batch.Lines[wanted, *claimer]
	// leases has a line for each owner, so that none waits for another's calls.
	leases batch.Lines[string, *leaseCall]
	// counting lets one Backlog run at a time. It takes as long as the backlog
	// is, and must leave the other readers to everybody else.
	counting sync.Mutex
}

// New returns the queue stored in d.
func New(d *db.DB, clock clockwork.Clock, endpoints *endpoint.Endpoints, notifier *outbox.Outbox, reg prometheus.Registerer) *Queue {
	q := &Queue{db: d, clock: clock, endpoints: endpoints, notifier: notifier, waiters: newWaiters()}
	q.metrics = newMetrics(q, reg)
	endpoints.Attach(q)
	endpoints.OnChange(q.recount)
	endpoints.OnReturn(q.returned)
	return q
}

// Ready says that a todo became pending. It never holds the payload.
type Ready struct {
	TodoID, EndpointID, Queue string
	Source, Kind, Title       string
	Attempt                   int
	// Requeued is set on any return to pending.
	Requeued bool
	At       time.Time
}

// OnReady calls f after each commit on this replica that makes a todo pending,
// if the todo passes the sender gate. f must not block. Call OnReady before
// any operation runs.
func (q *Queue) OnReady(f func(Ready)) { q.subscribers = append(q.subscribers, f) }

// announce is the one way from a committed todo to a hint.
func (q *Queue) announce(r *row, requeued bool) {
	if !slices.Contains(event.Gate, string(r.trust)) {
		return
	}
	for _, f := range q.subscribers {
		f(Ready{r.id, r.endpointID, r.queue, r.source, r.kind, r.title, r.attempt, requeued, r.readyAt})
	}
	for _, f := range q.stirred {
		f(r.endpointID)
	}
	q.waiters.wake(r.endpointID, r.queue)
	q.db.Signal(r.endpointID)
}

// move changes a locked todo.
type move func(tx *db.Tx, r *row, now time.Time) error

// requeue makes a todo pending again.
func (q *Queue) requeue(tx *db.Tx, r *row, now time.Time) {
	r.state, r.readyAt, r.dueAt, r.finishedAt, r.cause = pending, now, time.Time{}, time.Time{}, ""
	r.save(tx)
	tx.AfterCommit(func() { q.announce(r, true) })
}

// finish ends a todo.
func (r *row) finish(tx *db.Tx, final state, now time.Time) {
	r.state, r.dueAt, r.finishedAt = final, time.Time{}, now
	r.save(tx)
}
