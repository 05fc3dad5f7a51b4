package queue

import (
	"context"
	"encoding/json"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// row is a stored todo.
type row struct {
	id, ownerID, eventID string
	source, kind, title  string
	subject, url         string
	query                []byte
	trust                event.Trust
	workOrder            *wire.WorkOrder
	payloadSize          int
	// priority is a wire.Priority's rank.
	priority int
	parallel bool
	// topic is its webhook and subject, if latest or debounce made it.
	topic string
	// said marks a comment, a review or a message, which nothing supersedes.
	said                  bool
	createdAt, happenedAt time.Time
	usage                 usage
	// replacedSince is since when work had been pending, unclaimed, whose place it took.
	replacedSince time.Time
	progress

	slug    string
	revoked bool
	// limited is set if the endpoint is paused, has an hourly cap, or is budgeted.
	limited, budgeted bool
	subjectCap        int

	// A Change compares progress with what it read and with what it last wrote.
	read, written progress
	// history is read only for a claim.
	history []finished
	// These are set only for a todo that the Change has yet to insert.
	originID, sentBy string
}

// progress is the part of a todo that changes.
type progress struct {
	endpointID, queue string
	state             state.State
	cause             wire.Cause
	line              string
	place             int
	// readyAt is when it last became pending, or was postponed. dueAt is the end of a lease or of a wait.
	readyAt, dueAt, queuedAt, finishedAt time.Time
	attempt, maxAttempts                 int
	claims, releases                     int
	// postponedFor is the microseconds of its postponements that are over.
	postponedFor int
	// announced is set once it has been pending.
	announced bool
}

// selectTodos has an outer join, so that no planner starts from the endpoints.
const selectTodos = `SELECT t.id, t.owner_id, t.event_id, t.source, t.kind, t.title, t.subject, t.url, t.query, t.trust, t.work_order,
	t.payload_size, t.priority, t.parallel, t.topic, t.said, t.created_at, t.happened_at, t.replaced_since,
	t.endpoint_id, t.queue, t.state, t.cause, t.line, t.place, t.ready_at, t.due_at, t.queued_at, t.finished_at,
	t.attempt, COALESCE(NULLIF(t.max_attempts, 0), e.max_attempts), t.claims, t.releases, t.postponed_for, t.announced,
	t.cost, t.input_tokens, t.output_tokens,
	e.slug, e.revoked_at IS NOT NULL, e.paused OR e.max_claims_per_hour > 0 OR e.max_cost_per_day > 0, e.max_cost_per_day > 0, e.max_subject_claims_per_hour
	FROM todos t LEFT JOIN endpoints e ON e.id = t.endpoint_id `

func (r *row) fields() []any {
	return []any{&r.id, &r.ownerID, &r.eventID, &r.source, &r.kind, &r.title, &r.subject, &r.url, &r.query, &r.trust, db.JSON(&r.workOrder),
		&r.payloadSize, &r.priority, &r.parallel, &r.topic, &r.said, &r.createdAt, &r.happenedAt, &r.replacedSince,
		&r.endpointID, &r.queue, &r.state, &r.cause, &r.line, &r.place, &r.readyAt, &r.dueAt, &r.queuedAt, &r.finishedAt,
		&r.attempt, &r.maxAttempts, &r.claims, &r.releases, &r.postponedFor, &r.announced,
		&r.usage.cost, &r.usage.inputTokens, &r.usage.outputTokens,
		&r.slug, &r.revoked, &r.limited, &r.budgeted, &r.subjectCap}
}

const todoColumns = `id, owner_id, event_id, source, kind, title, sent_by, subject, url, query, trust, work_order, payload_size, priority, parallel,
	topic, said, created_at, happened_at, replaced_since, endpoint_id, queue, state, cause, line, place, ready_at, due_at, queued_at, finished_at, announced`

var (
	insertTodo = db.NewInsert("todos", todoColumns, "", "")
	// insertWithEvent is for a commit that reads nothing, and so can't know whether its event is a repeat.
	insertWithEvent = db.NewInsert("todos", todoColumns, "", `WHERE (SELECT 1 FROM events WHERE id = input.event_id) = 1`)
)

func (r *row) insert(how *db.Mergeable) *db.Stmt {
	workOrder := "null"
	if r.workOrder != nil {
		encoded, _ := json.Marshal(r.workOrder) // text always encodes
		workOrder = string(encoded)
	}
	return how.Row(r.id, r.ownerID, r.eventID, r.source, r.kind, r.title, r.sentBy, r.subject, r.url, r.query, string(r.trust), workOrder, r.payloadSize,
		r.priority, r.parallel, r.topic, r.said, r.createdAt, r.happenedAt, r.replacedSince, r.endpointID, r.queue, string(r.state), string(r.cause),
		r.line, r.place, r.readyAt, r.dueAt, r.queuedAt, r.finishedAt, r.announced)
}

const stateColumns = `state, cause, ready_at, due_at, finished_at, attempt, max_attempts, claims, releases, postponed_for, announced`

// SQLite writes an index again if any of its columns is set, even to the value that it has.
var (
	updateState = db.NewUpdate("todos", "id", stateColumns, "")
	updateTodo  = db.NewUpdate("todos", "id", stateColumns+`, endpoint_id, queue, line, place, queued_at`, "")
)

func (r *row) update() *db.Stmt {
	// Open work follows its endpoint's max_attempts; finished work keeps its own.
	keptMax := r.maxAttempts
	if r.state.Open() {
		keptMax = 0
	}
	values := []any{r.id, string(r.state), string(r.cause), r.readyAt, r.dueAt, r.finishedAt, r.attempt, keptMax, r.claims, r.releases, r.postponedFor, r.announced}
	if was := &r.written; r.endpointID == was.endpointID && r.queue == was.queue && r.line == was.line && r.place == was.place && r.queuedAt.Equal(was.queuedAt) {
		return updateState.Row(values...)
	}
	return updateTodo.Row(append(values, r.endpointID, r.queue, r.line, r.place, r.queuedAt)...)
}

func (r *row) todo() wire.Todo {
	t := wire.Todo{
		ID: r.id, Endpoint: r.slug, Queue: r.queue, Source: r.source, Kind: r.kind, Title: r.title,
		Subject: r.subject, URL: r.url, Query: r.query, Priority: wire.Priorities[r.priority], Parallel: r.parallel,
		State: r.state.Info().Public, Attempt: r.attempt, MaxAttempts: r.maxAttempts, DeadLetter: r.state == state.Dead,
		Cause: r.cause, CreatedAt: r.createdAt, FinishedAt: r.finishedAt, PayloadSize: r.payloadSize, WorkOrder: r.workOrder, Usage: r.usage.shown(),
	}
	if r.trust != event.ByOwner {
		t.EventID = r.eventID
	}
	switch r.state {
	case state.Claimed:
		t.LeaseExpiresAt = r.dueAt
	case state.Waiting:
		t.NotBefore = r.dueAt
	default:
		t.NextRetryAt = r.dueAt
	}
	return t
}

func todos(rows []row) []wire.Todo {
	list := make([]wire.Todo, len(rows))
	for i := range rows {
		list[i] = rows[i].todo()
	}
	return list
}

// stateInWords describes the state for a message.
func (r *row) stateInWords() string {
	switch {
	case r.state == state.Retrying:
		return "waiting to be retried at " + r.dueAt.Format(time.RFC3339)
	case r.state == state.Waiting && r.dueAt.IsZero():
		return "waiting for " + r.todo().WaitsFor()
	case r.state == state.Waiting:
		return "waiting for " + r.todo().WaitsFor() + ", until " + r.dueAt.Format(time.RFC3339)
	case r.state == state.Dead:
		return "a dead letter"
	}
	return string(r.state)
}

// find returns a todo that the caller reaches.
func find(ctx context.Context, q db.Querier, who access.Caller, todoID string) (row, error) {
	r, err := db.One(ctx, q, (*row).fields, selectTodos+`WHERE t.id = $1`, todoID)
	if err == nil && !r.reachedBy(who) {
		return row{}, fault.Missing("todo")
	}
	return r, db.Or(err, fault.Missing("todo"))
}

func (r *row) reachedBy(who access.Caller) bool {
	return who.Reaches(r.ownerID, r.endpointID) && who.Drains(r.queue)
}

// Place is where a todo is.
type Place struct {
	OwnerID, EndpointID, Slug string
	Queue, EventID            string
}

func (r *row) where() Place { return Place{r.ownerID, r.endpointID, r.slug, r.queue, r.eventID} }

// Place returns that of a todo that the caller reaches.
func (q *Queue) Place(ctx context.Context, who access.Caller, todoID string) (Place, error) {
	r, err := find(ctx, q.DB, who, todoID)
	return r.where(), err
}
