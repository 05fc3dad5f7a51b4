package queue

import (
	"context"
	"encoding/json"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// shownAttempts covers the largest budget, so only repeated retries exceed it.
const shownAttempts = 100 + freeReleases

// GetInput picks a todo.
type GetInput struct {
	wire.TodoRef
	wire.Inline
}

// Detail is a todo with its payload and its attempts.
type Detail struct {
	wire.Work
	Attempts      []wire.Attempt  `json:"attempts" doc:"Oldest first."`
	Result        json.RawMessage `json:"result,omitempty" doc:"What the latest attempt reported."`
	AttemptsCut   bool            `json:"attempts_cut,omitempty" doc:"The oldest did not fit. Pass a larger inline_bytes."`
	ResultLeftOut bool            `json:"result_left_out,omitempty" doc:"It did not fit. Pass a larger inline_bytes."`
}

// Outcome is the summary of the attempt that left the todo as it is, or "". An earlier
// attempt's would be of another outcome, as that of a failure under a todo that is done.
func (d Detail) Outcome() string {
	leftBy := map[state.State]wire.Outcome{state.Done: wire.Completed, state.Retrying: wire.Failed, state.Dead: wire.Failed}[d.Info().State]
	if d.Cause == wire.Postponed || d.Cause == wire.PostponedTooLong {
		leftBy = wire.Released
	}
	if last := len(d.Attempts) - 1; last >= 0 && d.Attempts[last].Outcome == leftBy {
		return d.Attempts[last].Summary
	}
	return ""
}

// Get returns one todo.
func (q *Queue) Get(ctx context.Context, who access.Caller, in GetInput) (detail Detail, err error) {
	r, err := find(ctx, q.DB, who, in.ID)
	if err != nil {
		return detail, err
	}
	all, err := attempts(ctx, q.DB, r.id, r.claims, shownAttempts)
	if err == nil && r.claims > 0 {
		detail.Result, err = db.Value[[]byte](ctx, q.DB, `SELECT result FROM attempts WHERE todo_id = $1 AND seq = $2`, r.id, r.claims)
	}
	if err != nil {
		return detail, err
	}
	detail.Todo = r.todo()
	how, shown := readingFor(who, false, in.Inline), notes{Attempts: all}
	room, fit := shown.share(detail.Todo, "", how.room)
	detail.Payload, err = q.payload(ctx, &r, event.Fetched{}, how, room)
	if left := fit(detail.Payload); len(detail.Result) > max(left, 0) {
		detail.Result, detail.ResultLeftOut = nil, true
	}
	detail.Attempts, detail.AttemptsCut = shown.Attempts, len(shown.Attempts) < len(all)
	return detail, err
}
