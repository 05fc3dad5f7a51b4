package wire

import (
	"encoding/json"
	"time"
)

// LeaseRef picks a todo that the caller has claimed.
type LeaseRef struct {
	TodoRef
	LeaseToken string `json:"lease_token,omitempty" doc:"From the claim. Always pass it."`
}

// HeartbeatInput extends a lease.
type HeartbeatInput struct {
	LeaseRef
	LeaseTTLSeconds int    `json:"lease_ttl_seconds,omitempty" minimum:"1" maximum:"86400" doc:"End the lease this long from now. The default is the claim's, and never shortens it."`
	Usage           *Usage `json:"usage,omitempty" doc:"The attempt's total so far."`
}

// CompleteInput ends an attempt well.
type CompleteInput struct {
	LeaseRef
	Report
	Result json.RawMessage `json:"result,omitempty" doc:"Any JSON, kept with the attempt. At most 64 KiB."`
}

// FailInput ends an attempt badly.
type FailInput struct {
	CompleteInput
	Retry *bool `json:"retry,omitempty" doc:"Set to false if another attempt cannot help: the todo becomes a dead letter at once."`
}

// ReleaseInput gives a todo back.
type ReleaseInput struct {
	LeaseRef
	Report
	DelaySeconds int `json:"delay_seconds,omitempty" minimum:"1" maximum:"86400" doc:"Not now: the todo waits this long, as for a rate limit. That costs no attempt. A new todo on its subject ends the wait."`
}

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
	Run       int       `json:"run" doc:"Counts every claim of the todo, where attempt repeats after a release or a retry."`
	Claimant  string    `json:"claimant,omitempty"`
	Relay     bool      `json:"relay,omitempty"`
	ClaimedAt time.Time `json:"claimed_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	Outcome   Outcome   `json:"outcome,omitempty" enum:"completed,failed,released,lease_expired,canceled,revoked"`
	Summary   string    `json:"summary,omitempty"`
	Artifact  string    `json:"artifact,omitempty"`
	Usage     *Usage    `json:"usage,omitempty"`
}
