package wire

import (
	"time"

	"github.com/switchboard/switchboard/internal/wire/state"
)

// EndpointRef picks one of an owner's endpoints. An agent always gets its own.
type EndpointRef struct {
	Endpoint string `json:"endpoint,omitempty" doc:"The endpoint's slug, or its name if no other live one shares it."`
}

// Terms is how a worker wants its lease.
type Terms struct {
	LeaseTTLSeconds int    `json:"lease_ttl_seconds,omitempty" minimum:"1" maximum:"86400" doc:"How long the todo is yours without a heartbeat. The default is 300."`
	Claimant        string `json:"claimant,omitempty" maxLength:"200" doc:"Who is working, for the attempt's record."`
	RequireFence    bool   `json:"require_fence,omitempty" doc:"Refuse later calls on this attempt that lack its lease_token."`
	Relay           bool   `json:"relay,omitempty" doc:"For a supervisor that starts an agent to do the work. It gets a brief, and payloads of up to 64 KiB."`
	Inline
}

// Lease comes with every claim.
type Lease struct {
	LeaseToken    string    `json:"lease_token,omitempty" doc:"Pass it to heartbeat, complete, fail and release."`
	SubjectKey    string    `json:"subject_key,omitempty" doc:"With relay: the same for all todos that take turns with this one."`
	PriorAttempts []Attempt `json:"prior_attempts,omitzero" doc:"The last five, oldest first."`
	History       []Earlier `json:"history,omitempty" doc:"The subject's last three finished todos, oldest first."`
}

// Earlier is a finished todo on the same subject as one that is claimed.
type Earlier struct {
	ID       string       `json:"id"`
	Title    string       `json:"title"`
	State    state.Public `json:"state"`
	Summary  string       `json:"summary,omitempty"`
	Artifact string       `json:"artifact,omitempty"`
}

// ClaimInput picks a todo to claim.
type ClaimInput struct {
	TodoRef
	Terms
}

// Claimed is the result of Claim. The lease comes first and the payload last, so
// that a client which cuts a long result leaves the token.
type Claimed struct {
	Lease
	Work
}

// NextInput asks for the next pending todo.
type NextInput struct {
	EndpointRef
	Queue          string   `json:"queue,omitempty" doc:"Only from this queue. The default is all that are granted."`
	Queues         []string `json:"queues,omitempty" maxItems:"100" doc:"Only from these queues, and from queue if that is given too."`
	WaitSeconds    int      `json:"wait_seconds,omitempty" minimum:"0" maximum:"55" doc:"If nothing is pending, wait this long for something."`
	OnlyIfIn       bool     `json:"only_if_in,omitempty" doc:"Claim nothing while the endpoint is out."`
	FewestAttempts bool     `json:"fewest_attempts,omitempty" doc:"Take the todo with the fewest attempts, among the 1,000 oldest of each queue."`
	OnlyUntried    bool     `json:"only_untried,omitempty" doc:"Among those 1,000, only a todo that has used no attempt and has more than one."`
	Terms
}

// Next is the result of ClaimNext, in the order of Claimed.
type Next struct {
	Lease
	Empty bool `json:"empty" doc:"Nothing was pending, or held says why nothing was claimed."`
	Block
	Todo *Work `json:"todo,omitempty"`
}

// Block says why nothing was claimed, whether or not work is pending.
type Block struct {
	BlockedBy string    `json:"held,omitempty" enum:"paused,capped,budget,out" doc:"Claims are waiting. Only the owner can lift a pause, the hourly cap or the budget."`
	Reason    string    `json:"reason,omitempty"`
	ResumeAt  time.Time `json:"resume_at,omitzero" doc:"When the cap or the budget lets the next claim through."`
}
