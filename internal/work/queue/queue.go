// Package queue keeps the work: todos, their leases, attempts, logs and costs, dead
// letters, and the signal that a todo is ready.
//
//	waiting ⇄ pending ─claim─▶ claimed ─complete─▶ done
//	   ▲                          ├─fail─▶ retrying ─▶ waiting, when it is due
//	   └──────release, lapse──────┤
//	                              └─out of attempts, failed for good─▶ dead
//
// A todo waits only for as long as it must, which is often not past the same
// transaction. Its owner may cancel open work and retry the rest. Revoking an
// endpoint makes its open work dead.
package queue

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/batch"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/flight"
)

// Config is what a Queue is made of.
type Config struct {
	DB        *db.DB
	Clock     clockwork.Clock
	Metrics   prometheus.Registerer
	Endpoints *endpoint.Endpoints
	// Memory bounds the large payloads that are read whole, together with those that arrive.
	Memory *flight.Budget
	// Brief returns that of a payload from the named source, in at most size
	// bytes of JSON, and whether anything was cut to fit.
	Brief func(source string, payload []byte, size int) ([]byte, bool)
	// Ready is called after each commit on this replica that makes a todo
	// pending, if the todo passes the sender gate. It must not block.
	Ready func(Ready)
	// Woken is called when an endpoint may have new work to claim, on this
	// replica or another. Calls may be lost. It must not block.
	Woken func(endpointID string)
	// Died is called in the transaction that makes a dead letter.
	Died func(*db.Tx, Death)
	// Recovered is called in the transaction in which a late result makes a dead letter done.
	Recovered func(*db.Tx, Death)
	// Capped is called in the transaction in which a subject reaches its cap, or is stopped at it.
	Capped func(*db.Tx, Capped)
	// BudgetReached is called in the transaction in which an endpoint has spent its budget.
	BudgetReached func(*db.Tx, endpoint.Endpoint)
	// Stored is called after a commit that adds an attempt, a result or a log or, with
	// bytes below zero, prunes. Whoever adds a todo counts that. It must not block.
	Stored func(ownerID string, bytes int)
	// KeepsLogs reports whether the owner has room for more output.
	KeepsLogs func(ownerID string) bool
	// Behind reports whether an origin may have events that are yet to be recovered.
	Behind func(ctx context.Context, q db.Querier, originID string) (bool, error)
}

// Queue is the todos of one instance.
type Queue struct {
	Config
	waiters *waiters
	metrics metrics
	claims  batch.Lines[wanted, *claimer]
	// leases has a line for each owner, so that none waits for another's calls.
	leases batch.Lines[string, *leaseCall]
	// counting lets one Backlog run at a time. It takes as long as the backlog
	// is, and must leave the other readers to everybody else.
	counting  sync.Mutex
	startedAt time.Time
}

// New returns the queue stored in c.DB.
func New(c Config) *Queue {
	q := &Queue{Config: c, waiters: newWaiters(), startedAt: c.Clock.Now()}
	q.metrics = newMetrics(q, c.Metrics)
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

// announce is the one way from a committed todo to a hint.
func (q *Queue) announce(r *row, requeued bool) {
	if !slices.Contains(event.Gate, string(r.trust)) {
		return
	}
	q.Ready(Ready{r.id, r.endpointID, r.queue, r.source, r.kind, r.title, r.attempt, requeued, r.readyAt})
	q.Woken(r.endpointID)
	q.waiters.wake(r.endpointID, r.queue)
	q.DB.Signal(r.endpointID)
}
