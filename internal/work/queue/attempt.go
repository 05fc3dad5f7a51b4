package queue

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

const (
	// Both are in bytes.
	maxArtifact = 2 << 10
	maxResult   = 64 << 10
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

var cairnHandle = regexp.MustCompile(`^mcp://cairn/[\w.-]+$`)

func checkReport(r wire.Report, result json.RawMessage) error {
	switch {
	case len(r.Summary) > wire.MaxSummary:
		return fault.Invalid("summary", "has %d bytes, and may have %d; put the rest in result", len(r.Summary), wire.MaxSummary)
	case len(result) > maxResult:
		return fault.Invalid("result", "has %d bytes, and may have %d; link to the rest with artifact", len(result), maxResult)
	case !wire.Portable(result):
		return fault.Invalid("result", "may nest %d levels deep, and its numbers must fit a 64-bit float", wire.MaxDepth)
	case r.Artifact == "":
		return nil
	case len(r.Artifact) <= maxArtifact && (cairnHandle.MatchString(r.Artifact) || isHTTPS(r.Artifact)):
		return nil
	}
	return fault.Invalid("artifact", "must be an https URL or mcp://cairn/<id>, of at most %d bytes", maxArtifact)
}

func isHTTPS(link string) bool {
	return text.IsLink(link) && strings.EqualFold(link[:len("https:")], "https:")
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
