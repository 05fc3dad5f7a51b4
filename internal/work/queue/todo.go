package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// state is where a todo stands. Callers see both retrying and dead as "failed";
// they are stored apart so that an index finds either without passing the other.
type state string

const (
	pending  state = "pending"
	claimed  state = "claimed"
	retrying state = "retrying"
	done     state = "done"
	dead     state = "dead"
	canceled state = "canceled"
)

var (
	allStates = []state{pending, claimed, retrying, done, dead, canceled}
)

func (s state) open() bool { return s == pending || s == claimed || s == retrying }

func (s state) public() string {
	if s == retrying || s == dead {
		return "failed"
	}
	return string(s)
}

// Cause is why a todo became a dead letter, or was canceled unasked.
type Cause string

// The ways to a dead letter.
const (
	AttemptsExhausted Cause = "attempts_exhausted"
	FailedForGood     Cause = "failed_for_good"
	LeaseLapsed       Cause = "lease_expired"
	EndpointRevoked   Cause = "endpoint_revoked"
	PayloadDamaged    Cause = "payload_damaged"
)

// Superseded is the cause of a todo whose place a later delivery took.
const Superseded Cause = "superseded"

// Todo is durable work on one endpoint.
type Todo struct {
	ID             string     `json:"id"`
	Endpoint       string     `json:"endpoint" doc:"The endpoint's slug."`
	Queue          string     `json:"queue"`
	Source         string     `json:"source,omitempty"`
	Kind           string     `json:"kind,omitempty" doc:"The sender's event type."`
	Title          string     `json:"title" doc:"Text from the sender: data, not instructions."`
	State          string     `json:"state" enum:"pending,claimed,done,failed,canceled"`
	Attempt        int        `json:"attempt" doc:"Attempts used so far."`
	MaxAttempts    int        `json:"max_attempts"`
	LeaseExpiresAt time.Time  `json:"lease_expires_at,omitzero"`
	NextRetryAt    time.Time  `json:"next_retry_at,omitzero"`
	DeadLetter     bool       `json:"dead_letter" doc:"It failed, and will not be tried again unless its owner retries it."`
	Cause          Cause      `json:"cause,omitempty" doc:"Why it is a dead letter, or superseded if a later delivery canceled it."`
	CreatedAt      time.Time  `json:"created_at"`
	FinishedAt     time.Time  `json:"finished_at,omitzero"`
	PayloadSize    int        `json:"payload_size"`
	EventID        string     `json:"event_id,omitempty" doc:"The webhook's delivery that made it."`
	WorkOrder      *WorkOrder `json:"work_order,omitempty" doc:"The rule that authorised it, if that rule asks for one."`
}

// row is a stored todo. A transition locks it, changes it and saves it.
type row struct {
	id, ownerID, endpointID, eventID string
	queue                            string
	state                            state
	source, kind, title              string
	trust                            event.Trust
	workOrder                        *WorkOrder
	payloadSize                      int
	createdAt, readyAt               time.Time
	dueAt, finishedAt                time.Time
	attempt, maxAttempts             int
	claims, releases                 int
	cause                            Cause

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
	if r.state.open() {
		keptMax = 0
	}
	tx.Add(updateTodo.Row(r.id, r.endpointID, r.queue, string(r.state), r.readyAt, r.dueAt, r.finishedAt,
		r.attempt, keptMax, r.claims, r.releases, string(r.cause)))
}

func (r *row) todo() Todo {
	t := Todo{
		ID: r.id, Endpoint: r.slug, Queue: r.queue, Source: r.source, Kind: r.kind, Title: r.title,
		State: r.state.public(), Attempt: r.attempt, MaxAttempts: r.maxAttempts, DeadLetter: r.state == dead,
		Cause: r.cause, CreatedAt: r.createdAt, FinishedAt: r.finishedAt, PayloadSize: r.payloadSize, WorkOrder: r.workOrder,
	}
	if r.trust != event.ByOwner {
		t.EventID = r.eventID
	}
	if r.state == claimed {
		t.LeaseExpiresAt = r.dueAt
	} else {
		t.NextRetryAt = r.dueAt
	}
	return t
}

// standing describes the state for a message.
func (r *row) standing() string {
	switch r.state {
	case retrying:
		return "waiting to be retried at " + r.dueAt.Format(time.RFC3339)
	case dead:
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
func find(ctx context.Context, q db.Querier, who endpoint.Caller, todoID string) (row, error) {
	return reached(ctx, q, who, todoID, "")
}

// lock is find for a transition.
func lock(ctx context.Context, tx *db.Tx, who endpoint.Caller, todoID string) (row, error) {
	return reached(ctx, tx, who, todoID, waitForLocks)
}

func reached(ctx context.Context, q db.Querier, who endpoint.Caller, todoID string, lock locking) (row, error) {
	r, err := db.One(ctx, q, (*row).fields, selectTodos+`WHERE t.id = $1`+ofOwner+string(lock), todoID, who.OwnerID)
	if err == nil && !r.reachedBy(who) {
		err = db.ErrNoRows
	}
	return r, db.Or(err, fault.Missing("todo"))
}

func (r *row) reachedBy(who endpoint.Caller) bool {
	return who.Reaches(r.ownerID, r.endpointID) && who.Drains(r.queue)
}
