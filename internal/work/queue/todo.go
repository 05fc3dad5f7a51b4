package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// row is a stored todo. A transition locks it, changes it and saves it.
type row struct {
	id, ownerID, endpointID, eventID string
	queue                            string
	state                            state.State
	source, kind, title              string
	trust                            event.Trust
	workOrder                        *wire.WorkOrder
	payloadSize                      int
	createdAt, readyAt               time.Time
	dueAt, finishedAt                time.Time
	attempt, maxAttempts             int
	claims, releases                 int
	cause                            wire.Cause

	slug    string
	revoked bool
	// limited is set if the endpoint is paused or has an hourly cap.
	limited bool
}

// selectTodos has an outer join, so that no planner starts from the endpoints.
const selectTodos = `SELECT t.id, t.owner_id, t.endpoint_id, t.event_id, t.queue, t.state, t.source, t.kind, t.title,
	t.trust, t.work_order, t.payload_size, t.created_at, t.ready_at, t.due_at, t.finished_at, t.attempt,
	COALESCE(NULLIF(t.max_attempts, 0), e.max_attempts), t.claims, t.releases, t.cause,
	e.slug, e.revoked_at IS NOT NULL, e.paused OR e.max_claims_per_hour > 0
	FROM todos t LEFT JOIN endpoints e ON e.id = t.endpoint_id `

func (r *row) fields() []any {
	return []any{&r.id, &r.ownerID, &r.endpointID, &r.eventID, &r.queue, &r.state, &r.source, &r.kind, &r.title,
		&r.trust, db.JSON(&r.workOrder), &r.payloadSize, &r.createdAt, &r.readyAt, &r.dueAt, &r.finishedAt, &r.attempt,
		&r.maxAttempts, &r.claims, &r.releases, &r.cause, &r.slug, &r.revoked, &r.limited}
}

var updateTodo = db.NewUpdate("todos", "id",
	"endpoint_id, queue, state, ready_at, due_at, finished_at, attempt, max_attempts, claims, releases, cause", "")

func (r *row) save(tx *db.Tx) {
	// Open work follows its endpoint's max_attempts; finished work keeps its own.
	keptMax := r.maxAttempts
	if r.state.Open() {
		keptMax = 0
	}
	tx.Add(updateTodo.Row(r.id, r.endpointID, r.queue, string(r.state), r.readyAt, r.dueAt, r.finishedAt,
		r.attempt, keptMax, r.claims, r.releases, string(r.cause)))
}

func (r *row) todo() wire.Todo {
	t := wire.Todo{
		ID: r.id, Endpoint: r.slug, Queue: r.queue, Source: r.source, Kind: r.kind, Title: r.title,
		State: r.state.Info().Public, Attempt: r.attempt, MaxAttempts: r.maxAttempts, DeadLetter: r.state == state.Dead,
		Cause: r.cause, CreatedAt: r.createdAt, FinishedAt: r.finishedAt, PayloadSize: r.payloadSize, WorkOrder: r.workOrder,
	}
	if r.trust != event.ByOwner {
		t.EventID = r.eventID
	}
	if r.state == state.Claimed {
		t.LeaseExpiresAt = r.dueAt
	} else {
		t.NextRetryAt = r.dueAt
	}
	return t
}

// stateInWords describes the state for a message.
func (r *row) stateInWords() string {
	switch r.state {
	case state.Retrying:
		return "waiting to be retried at " + r.dueAt.Format(time.RFC3339)
	case state.Dead:
		return "a dead letter"
	default:
		return string(r.state)
	}
}

// locking ends a query of selectTodos. A batch must skip what is locked, or one
// todo would hold up all its calls; those that it passes over then wait alone.
type locking string

const (
	waitForLocks locking = ` FOR UPDATE OF t`
	skipLocked   locking = ` FOR UPDATE OF t SKIP LOCKED`
)

// ofOwner keeps a call from locking another owner's todo, in a form that picks no index.
const ofOwner = ` AND t.owner_id || '' = $2`

// find returns a todo that the caller reaches.
func find(ctx context.Context, q db.Querier, who access.Caller, todoID string) (row, error) {
	return reached(ctx, q, who, todoID, "")
}

// lock is find for a transition.
func lock(ctx context.Context, tx *db.Tx, who access.Caller, todoID string) (row, error) {
	return reached(ctx, tx, who, todoID, waitForLocks)
}

func reached(ctx context.Context, q db.Querier, who access.Caller, todoID string, lock locking) (row, error) {
	r, err := db.One(ctx, q, (*row).fields, selectTodos+`WHERE t.id = $1`+ofOwner+string(lock), todoID, who.OwnerID())
	if err == nil && !r.reachedBy(who) {
		err = db.ErrNoRows
	}
	return r, db.Or(err, fault.Missing("todo"))
}

// Place is where a todo is.
type Place struct {
	OwnerID, EndpointID, Slug string
	Queue, EventID            string
}

func (r *row) place() Place { return Place{r.ownerID, r.endpointID, r.slug, r.queue, r.eventID} }

// Place returns that of a todo that the caller reaches.
func (q *Queue) Place(ctx context.Context, who access.Caller, todoID string) (Place, error) {
	r, err := find(ctx, q.DB, who, todoID)
	return r.place(), err
}

func (r *row) reachedBy(who access.Caller) bool {
	return who.Reaches(r.ownerID, r.endpointID) && who.Drains(r.queue)
}
