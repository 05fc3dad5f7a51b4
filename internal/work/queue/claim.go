package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

const (
	defaultLeaseSeconds = 300
	priorAttempts       = 5
	// relayClaimant marks the attempts of a supervisor that starts an agent for each.
	relayClaimant = "harness/"
)

var errRevoked = fault.New(fault.Conflict, "the todo's endpoint is revoked; retry the todo on another")

// Claim leases one pending todo.
func (q *Queue) Claim(ctx context.Context, who access.Caller, in wire.ClaimInput) (wire.Claimed, error) {
	c := &claimer{terms: in.Terms}
	err := q.lease(ctx, []*claimer{c}, func(tx *db.Tx) ([]row, error) {
		r, err := lock(ctx, tx, who, in.ID)
		if err == nil && r.state != state.Pending {
			err = fault.New(fault.Conflict, "the todo is %s, and only a pending one can be claimed; claim_next finds one", r.stateInWords())
		}
		return []row{r}, err
	})
	if err != nil {
		return wire.Claimed{}, err
	}
	return q.handOver(ctx, c)
}

// claimer is a call that wants a todo.
type claimer struct {
	ctx   context.Context // set if the call waits in a line
	terms wire.Terms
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

// lease opens an attempt on each todo that pick locks, for the claimers in turn.
// With a blockedError, those who were served before the block keep their leases.
func (q *Queue) lease(ctx context.Context, claimers []*claimer, pick func(*db.Tx) ([]row, error)) error {
	var rows []row
	var tokens, eventIDs []string
	var payloads event.Fetched
	var blocked error
	err := q.DB.Tx(ctx, func(tx *db.Tx) (err error) {
		rows, err = pick(tx)
		if err != nil || len(rows) == 0 {
			return err
		}
		claimers = wanting(claimers) // only now, since one may have left during the wait for the database
		for i := range min(len(rows), len(claimers)) {
			tx.Part()
			token, err := q.open(ctx, tx, &rows[i], claimers[i].terms)
			if _, ok := errors.AsType[blockedError](err); ok {
				blocked = err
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
		return err
	}
	for i, token := range tokens {
		claimers[i].row, claimers[i].token, claimers[i].payloads = &rows[i], token, payloads
	}
	return blocked
}

var insertAttempt = db.NewInsert("attempts",
	"todo_id, seq, endpoint_id, queue, number, claimant, relay, token_hash, fenced, lease_seconds, claimed_at", "", "")

// open begins an attempt on a locked todo, and returns its token.
func (q *Queue) open(ctx context.Context, tx *db.Tx, r *row, terms wire.Terms) (token string, err error) {
	if r.revoked {
		return "", errRevoked
	}
	limited, err := q.admit(ctx, tx, r)
	if err != nil {
		return "", err
	}
	token, now := secret.NewToken("sbl"), db.Now(q.Clock)
	claimant := text.Line(terms.Claimant, 200)
	seconds := cmp.Or(terms.LeaseTTLSeconds, defaultLeaseSeconds)
	r.state, r.dueAt = state.Claimed, now.Add(time.Duration(seconds)*time.Second)
	r.attempt++
	r.claims++
	r.save(tx)
	tx.Add(insertAttempt.Row(r.id, r.claims, r.endpointID, r.queue, r.attempt, claimant, terms.Relay || strings.HasPrefix(claimant, relayClaimant),
		secret.Hash(token), terms.RequireFence, seconds, now))
	if limited != nil {
		err = q.countClaim(ctx, tx, limited)
	}
	return token, err
}

// handOver returns what a claimer has leased. This part runs outside any batch.
func (q *Queue) handOver(ctx context.Context, c *claimer) (wire.Claimed, error) {
	ctx = context.WithoutCancel(ctx) // the lease is taken, so its holder must hear of it
	payload, err := c.payloads.Inline(ctx, q.DB, c.row.eventID, c.row.payloadSize)
	if err != nil {
		return wire.Claimed{}, err
	}
	if payload.Damaged {
		return wire.Claimed{}, q.stopDamaged(ctx, c.row.id)
	}
	prior, err := attempts(ctx, q.DB, c.row.id, c.row.claims-1, priorAttempts)
	return wire.Claimed{Work: wire.Work{Todo: c.row.todo(), Payload: payload}, Lease: wire.Lease{LeaseToken: c.token, PriorAttempts: prior}}, err
}
