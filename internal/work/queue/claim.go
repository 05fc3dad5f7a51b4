package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	defaultLeaseSeconds = 300
	priorAttempts       = 5
	// relayClaimant marks the attempts of a supervisor that starts an agent for each.
	relayClaimant = "harness/"
)

// Terms is how a worker wants to hold a todo.
type Terms struct {
	LeaseTTLSeconds int    `json:"lease_ttl_seconds,omitempty" minimum:"1" maximum:"86400" doc:"How long the todo is yours without a heartbeat. The default is 300."`
	Claimant        string `json:"claimant,omitempty" maxLength:"200" doc:"Who is working, for the attempt's record."`
	RequireFence    bool   `json:"require_fence,omitempty" doc:"Refuse later calls on this attempt that lack its lease_token."`
	Relay           bool   `json:"relay,omitempty" doc:"A supervisor claims, and starts an agent to do the work."`
}

// Work is a todo with its payload.
type Work struct {
	Todo
	event.Payload
}

// Lease comes with every claim.
type Lease struct {
	LeaseToken    string    `json:"lease_token,omitempty" doc:"Pass it to heartbeat, complete, fail and release."`
	PriorAttempts []Attempt `json:"prior_attempts,omitzero" doc:"The last five, oldest first."`
}

// ClaimInput picks a todo to claim.
type ClaimInput struct {
	Ref
	Terms
}

// Claimed is the result of Claim.
type Claimed struct {
	Work
	Lease
}

// Claim leases one pending todo.
func (q *Queue) Claim(ctx context.Context, who endpoint.Caller, in ClaimInput) (Claimed, error) {
	c := &claimer{terms: in.Terms}
	_, err := q.lease(ctx, []*claimer{c}, func(tx *db.Tx) ([]row, error) {
		r, err := lock(ctx, tx, who, in.ID)
		switch {
		case err != nil:
		case r.state != pending:
			err = fault.New(fault.Conflict, "the todo is %s, and only a pending one can be claimed; claim_next finds one", r.standing())
		case r.revoked:
			err = fault.New(fault.Conflict, "the todo's endpoint is revoked; retry the todo on another")
		}
		return []row{r}, err
	})
	if err != nil {
		return Claimed{}, err
	}
	return q.handOver(ctx, c)
}

// claimer is a call that wants a todo.
type claimer struct {
	ctx   context.Context // set if the call waits in a line
	terms Terms
	// passedOver is set if the todo that was next for it is locked.
	passedOver bool
	// The rest is set once it has a lease.
	row      *row
	token    string
	payloads event.Fetched
}

// wants reports whether the claimer has no todo yet, and would still hear of one.
func (c *claimer) wants() bool { return c.row == nil && (c.ctx == nil || c.ctx.Err() == nil) }

func wanting(claimers []*claimer) []*claimer {
	return slices.DeleteFunc(slices.Clone(claimers), func(c *claimer) bool { return !c.wants() })
}

// lease opens an attempt on each todo that pick locks, for the claimers in turn,
// and returns how many. With a heldError, those before the hold keep their leases.
func (q *Queue) lease(ctx context.Context, claimers []*claimer, pick func(*db.Tx) ([]row, error)) (int, error) {
	var rows []row
	var tokens, eventIDs []string
	var payloads event.Fetched
	var held error
	err := q.db.Tx(ctx, func(tx *db.Tx) (err error) {
		if rows, err = pick(tx); err != nil || len(rows) == 0 {
			return err
		}
		claimers = wanting(claimers) // only now, since one may have left during the wait for the database
		for i := range min(len(rows), len(claimers)) {
			tx.Part()
			token, err := q.open(ctx, tx, &rows[i], claimers[i].terms)
			if _, ok := errors.AsType[heldError](err); ok {
				held = err
				break
			} else if err != nil {
				return err
			}
			tokens, eventIDs = append(tokens, token), append(eventIDs, rows[i].eventID)
		}
		payloads, err = event.Fetch(ctx, tx, eventIDs...)
		return err
	})
	if err != nil {
		return 0, err
	}
	for i, token := range tokens {
		claimers[i].row, claimers[i].token, claimers[i].payloads = &rows[i], token, payloads
	}
	return len(tokens), held
}

var insertAttempt = db.NewInsert("attempts",
	"todo_id, seq, endpoint_id, queue, number, claimant, relay, token_hash, fenced, lease_seconds, claimed_at", "", "")

// open begins an attempt on a locked todo, and returns its token.
func (q *Queue) open(ctx context.Context, tx *db.Tx, r *row, terms Terms) (token string, err error) {
	limited, err := q.admit(ctx, tx, r)
	if err != nil {
		return "", err
	}
	token, now := secret.NewToken("sbl"), db.Now(q.clock)
	claimant := text.Line(terms.Claimant, 200)
	seconds := cmp.Or(terms.LeaseTTLSeconds, defaultLeaseSeconds)
	r.state, r.dueAt = claimed, now.Add(time.Duration(seconds)*time.Second)
	r.attempt++
	r.claims++
	r.save(tx)
	tx.Add(insertAttempt.Row(r.id, r.claims, r.endpointID, r.queue, r.attempt, claimant, terms.Relay || strings.HasPrefix(claimant, relayClaimant),
		secret.Hash(token), terms.RequireFence, seconds, now))
	if limited != nil {
		err = q.count(ctx, tx, limited)
	}
	return token, err
}

// handOver returns what a claimer has leased. This part runs outside any batch.
func (q *Queue) handOver(ctx context.Context, c *claimer) (Claimed, error) {
	ctx = context.WithoutCancel(ctx) // the lease is taken, so its holder must hear of it
	payload, err := c.payloads.Inline(ctx, q.db, c.row.eventID, c.row.payloadSize)
	if err != nil {
		return Claimed{}, err
	}
	if payload.Damaged {
		return Claimed{}, q.stopDamaged(ctx, c.row.id)
	}
	prior, err := attempts(ctx, q.db, c.row.id, c.row.claims-1, priorAttempts)
	return Claimed{Work{c.row.todo(), payload}, Lease{c.token, prior}}, err
}
