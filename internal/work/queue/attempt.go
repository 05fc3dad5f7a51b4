package queue

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

const attemptColumns = `number, claimant, relay, claimed_at, ended_at, outcome, summary, artifact`

func attemptFields(a *wire.Attempt) []any {
	return []any{&a.Number, &a.Claimant, &a.Relay, &a.ClaimedAt, &a.EndedAt, &a.Outcome, &a.Summary, &a.Artifact}
}

// attempts returns the last n attempts up to the one numbered seq, oldest first.
func attempts(ctx context.Context, q db.Querier, todoID string, seq, n int) ([]wire.Attempt, error) {
	if seq == 0 {
		return []wire.Attempt{}, nil
	}
	list, err := db.All(ctx, q, attemptFields, `SELECT `+attemptColumns+`
		FROM attempts WHERE todo_id = $1 AND seq <= $2 ORDER BY seq DESC LIMIT $3`, todoID, seq, n)
	slices.Reverse(list)
	return list, err
}

var endOpenAttempt = db.NewUpdate("attempts", "todo_id", "ended_at, outcome, summary, artifact, result", `AND outcome = ''`)

// endAttempt closes the todo's open attempt.
func (r *row) endAttempt(tx *db.Tx, outcome wire.Outcome, report wire.Report, result json.RawMessage, now time.Time) {
	tx.Add(endOpenAttempt.Row(r.id, now, string(outcome), report.Summary, report.Artifact, []byte(result)))
}

// takeLease ends the open attempt, if there is one, without its worker knowing.
func (r *row) takeLease(tx *db.Tx, outcome wire.Outcome, now time.Time) {
	if r.state == state.Claimed {
		r.endAttempt(tx, outcome, wire.Report{}, nil, now)
	}
}
