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

const attemptColumns = `number, seq, claimant, relay, claimed_at, ended_at, outcome, summary, artifact, cost, input_tokens, output_tokens`

// attemptRow is an attempt as it is read. Only a Story reads its result.
type attemptRow struct {
	Reported
	usage usage
}

func (a *attemptRow) fields() []any {
	return []any{&a.Number, &a.Run, &a.Claimant, &a.Relay, &a.ClaimedAt, &a.EndedAt, &a.Outcome, &a.Summary, &a.Artifact,
		&a.usage.cost, &a.usage.inputTokens, &a.usage.outputTokens}
}

func (a *attemptRow) shown() Reported {
	a.Usage = a.usage.shown()
	return a.Reported
}

// attempts returns the last n attempts up to the one numbered seq, oldest first.
func attempts(ctx context.Context, q db.Querier, todoID string, seq, n int) ([]wire.Attempt, error) {
	if seq == 0 {
		return []wire.Attempt{}, nil
	}
	rows, err := db.All(ctx, q, (*attemptRow).fields, `SELECT `+attemptColumns+`
		FROM attempts WHERE todo_id = $1 AND seq <= $2 ORDER BY seq DESC LIMIT $3`, todoID, seq, n)
	list := make([]wire.Attempt, 0, len(rows))
	for _, a := range slices.Backward(rows) {
		list = append(list, a.shown().Attempt)
	}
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
