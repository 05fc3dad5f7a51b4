package queue

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
)

// wholeResults is how many of the latest attempts come with a result of any
// size. A hundred of the largest would be megabytes.
const wholeResults = 5

// Reported is an attempt with its result.
type Reported struct {
	wire.Attempt
	Result        json.RawMessage `json:"result,omitempty"`
	HasLog        bool            `json:"has_log,omitempty" doc:"Its worker has sent output."`
	ResultLeftOut bool            `json:"result_left_out,omitempty" doc:"Its result is over 2 KiB, and it is not among the last five attempts."`
}

// Story is all that the queue knows of one todo, for its owner.
type Story struct {
	wire.Todo
	EndpointID string
	Revoked    bool
	// ReadyAt is when it last became pending.
	ReadyAt time.Time
	// Postponed is how long those of its postponements took that are over.
	Postponed time.Duration
	// Attempts is the latest, oldest first.
	Attempts []Reported
}

// Story returns that of a todo.
func (q *Queue) Story(ctx context.Context, who access.Caller, in wire.TodoRef) (Story, error) {
	r, err := find(ctx, q.DB, who, in.ID)
	if err != nil {
		return Story{}, err
	}
	const leftOut = `seq <= $4 AND COALESCE(length(result), 0) > $5`
	rows, err := db.All(ctx, q.DB, func(a *attemptRow) []any {
		return append(a.fields(), (*[]byte)(&a.Result), &a.ResultLeftOut, &a.HasLog)
	},
		`SELECT `+attemptColumns+`, CASE WHEN NOT (`+leftOut+`) THEN result END, `+leftOut+`,
			COALESCE((SELECT size FROM logs WHERE todo_id = $1 AND seq = attempts.seq), 0) > 0
		FROM attempts WHERE todo_id = $1 AND seq <= $2 ORDER BY seq DESC LIMIT $3`, r.id, r.claims, shownAttempts, r.claims-wholeResults, wire.MaxSummary)
	var reported []Reported
	for _, a := range slices.Backward(rows) {
		reported = append(reported, a.shown())
	}
	return r.story(reported), err
}

func (r *row) story(attempts []Reported) Story {
	return Story{r.todo(), r.endpointID, r.revoked, r.readyAt, time.Duration(r.postponedFor) * time.Microsecond, attempts}
}
