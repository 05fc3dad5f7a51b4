package queue

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	// MaxSummary is in bytes, as are the others.
	MaxSummary  = 2 << 10
	maxArtifact = 2 << 10
	maxResult   = 64 << 10
)

// Outcome is how an attempt ended.
type Outcome string

// The outcomes. The last three take the lease away from its worker.
const (
	Completed Outcome = "completed"
	Failed    Outcome = "failed"
	Released  Outcome = "released"
	Expired   Outcome = "lease_expired"
	Canceled  Outcome = "canceled"
	Revoked   Outcome = "revoked"
)

// Attempt is one claim of a todo.
type Attempt struct {
	Number    int       `json:"attempt"`
	Claimant  string    `json:"claimant,omitempty"`
	Relay     bool      `json:"relay,omitempty"`
	ClaimedAt time.Time `json:"claimed_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Outcome   Outcome   `json:"outcome,omitempty" enum:"completed,failed,released,lease_expired,canceled,revoked"`
	Summary   string    `json:"summary,omitempty"`
	Artifact  string    `json:"artifact,omitempty"`
}

const attemptColumns = `number, claimant, relay, claimed_at, ended_at, outcome, summary, artifact`

func (a *Attempt) fields() []any {
	return []any{&a.Number, &a.Claimant, &a.Relay, &a.ClaimedAt, &a.EndedAt, &a.Outcome, &a.Summary, &a.Artifact}
}

// attempts returns the last n attempts up to the one numbered seq, oldest first.
func attempts(ctx context.Context, q db.Querier, todoID string, seq, n int) ([]Attempt, error) {
	if seq == 0 {
		return []Attempt{}, nil
	}
	list, err := db.All(ctx, q, (*Attempt).fields, `SELECT `+attemptColumns+`
		FROM attempts WHERE todo_id = $1 AND seq <= $2 ORDER BY seq DESC LIMIT $3`, todoID, seq, n)
	slices.Reverse(list)
	return list, err
}

// Report is what a worker says of its attempt.
type Report struct {
	Summary  string `json:"summary,omitempty" doc:"What happened, for the next attempt and for a person. At most 2 KiB."`
	Artifact string `json:"artifact,omitempty" doc:"Where the work is: an https URL, or mcp://cairn/<id>."`
}

var cairnHandle = regexp.MustCompile(`^mcp://cairn/[\w.-]+$`)

func (r Report) check(result json.RawMessage) error {
	switch {
	case len(r.Summary) > MaxSummary:
		return fault.Invalid("summary", "has %d bytes, and may have %d; put the rest in result", len(r.Summary), MaxSummary)
	case len(result) > maxResult:
		return fault.Invalid("result", "has %d bytes, and may have %d; link to the rest with artifact", len(result), maxResult)
	case !event.Portable(result):
		return fault.Invalid("result", "may nest %d levels deep, and its numbers must fit a 64-bit float", event.MaxDepth)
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
func (r *row) endAttempt(tx *db.Tx, outcome Outcome, report Report, result json.RawMessage, now time.Time) {
	tx.Add(endOpenAttempt.Row(r.id, now, string(outcome), report.Summary, report.Artifact, []byte(result)))
}

// takeLease ends the open attempt, if there is one, without its worker knowing.
func (r *row) takeLease(tx *db.Tx, outcome Outcome, now time.Time) {
	if r.state == claimed {
		r.endAttempt(tx, outcome, Report{}, nil, now)
	}
}
