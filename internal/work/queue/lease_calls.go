package queue

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/wire"
)

// lease is the part of an attempt that decides who may act on it.
type lease struct {
	todoID, endpointID string
	queue              string
	seq, number        int
	claimedAt          time.Time
	tokenHash          []byte
	outcome            wire.Outcome
	// needsToken is set if the claim asked for require_fence.
	needsToken bool
	seconds    int
	usage      usage
}

const selectLeases = `SELECT todo_id, endpoint_id, queue, seq, number, claimed_at, token_hash, outcome, fenced, lease_seconds,
	cost, input_tokens, output_tokens FROM attempts `

func (l *lease) fields() []any {
	return []any{&l.todoID, &l.endpointID, &l.queue, &l.seq, &l.number, &l.claimedAt, &l.tokenHash, &l.outcome, &l.needsToken, &l.seconds,
		&l.usage.cost, &l.usage.inputTokens, &l.usage.outputTokens}
}

var (
	errNotItsToken = fault.InField(fault.Conflict, "lease_token", "not from a claim of this todo")
	errRunOut      = fault.New(fault.Conflict, "the lease has run out")
)

// ended is the refusal of a call for an attempt that is over.
func (l lease) ended(r *row) error {
	return fault.New(fault.Conflict, "this attempt has ended (%s) and the todo is %s; stop working on it", l.outcome, r.stateInWords())
}

// leaseCall is a call on a todo whose lease the caller says it has.
type leaseCall struct {
	who access.Caller
	wire.LeaseRef
	usage *wire.Usage
	asked wire.Outcome
	act   func(*Change, *row, lease) error

	// lockFirst is the id of an endpoint whose budget the call may fill or free.
	// Endpoints are locked before todos, so such a call is served again, alone.
	lockFirst string
	locked    endpoint.Endpoint

	row     *row
	refusal error
}

// underLease runs act if the caller has the todo's open attempt. A lease that
// is past its time but not yet reaped still counts: nobody else has the todo.
// So does a result for one that was reaped, until somebody else claims the todo.
// If the caller's attempt already ended with the outcome that it asks for, the
// call is a repeat, and succeeds with no effect but on its usage.
func (q *Queue) underLease(ctx context.Context, who access.Caller, in wire.LeaseRef, used *wire.Usage, asked wire.Outcome, act func(*Change, *row, lease) error) (wire.Todo, error) {
	c := &leaseCall{who: who, LeaseRef: in, usage: used, asked: asked, act: act}
	err := q.leases.Do(ctx, who.OwnerID(), c, func(ctx context.Context, calls []*leaseCall) error { return q.serveLeases(ctx, calls, skipLocked) })
	if refused(err) || err == nil && fault.Is(c.refusal, fault.NotFound) { // or locked, or put off
		err = q.serveLeases(ctx, []*leaseCall{c}, waitForLocks)
	}
	for err == nil && c.lockFirst != c.locked.ID {
		err = q.serveLeases(ctx, []*leaseCall{c}, waitForLocks)
	}
	if err != nil || c.refusal != nil {
		return wire.Todo{}, cmp.Or(err, c.refusal)
	}
	q.waiters.note(c.row.endpointID)
	return c.row.todo(), nil
}

// serveLeases takes calls of one owner. A second call on one todo is put off to
// a transaction of its own, since it must see all that the first did.
func (q *Queue) serveLeases(ctx context.Context, calls []*leaseCall, lock locking) error {
	var ids []string
	for _, call := range calls {
		call.refusal, call.row = fault.Missing("todo"), nil
		ids = append(ids, call.ID)
	}
	return q.Change(ctx, func(c *Change) error {
		alone := calls[0]
		if alone.lockFirst != "" {
			var err error
			// A conflict is its revocation, which leaves the call to be answered as any other.
			if alone.locked, err = q.Endpoints.Lock(ctx, c.Tx, alone.lockFirst); err != nil && !fault.Is(err, fault.Conflict) {
				return err
			}
		}
		var open []lease
		c.askLocks(ids, calls[0].who.OwnerID(), lock)
		db.Later(c.Tx, &open, (*lease).fields, selectLeases+`WHERE todo_id = ANY($1) AND outcome = ''`, ids)
		_, err := c.locked(ids)
		for i, call := range calls {
			c.Tx.Part()
			switch r := c.byID[call.ID]; {
			case err != nil || r == nil || slices.Index(ids, call.ID) != i:
			case r.reachedBy(call.who):
				call.refusal, call.row = nil, r
				err = c.serveLease(call, r, open)
			case call.LeaseToken != "":
				err = c.hearFromMoved(call, r)
			}
		}
		c.writeCosts()
		if err == nil && alone.locked.MaxCostPerDay > 0 && alone.locked.RevokedAt.IsZero() {
			err = q.recount(ctx, c.Tx, &alone.locked)
		}
		return err
	})
}

// serveLease returns an error only if the transaction is lost.
func (c *Change) serveLease(call *leaseCall, r *row, open []lease) error {
	l, err := findLease(c.ctx, c.Tx, r, call.LeaseToken, open)
	// After a first claim, a call with no token may be a late one from an earlier worker.
	lacksToken := call.LeaseToken == "" && (l.needsToken || r.claims > 1)
	if err == nil && !lacksToken && !c.hearUsage(call, r, l) {
		return nil
	}
	switch {
	case call.LeaseToken == "" && (errors.Is(err, db.ErrNoRows) || l.outcome != ""):
		call.refusal = fault.New(fault.Conflict, "the todo is %s, so nobody has its lease", r.stateInWords())
	case errors.Is(err, db.ErrNoRows):
		call.refusal = errNotItsToken
	case err != nil:
		return err
	case lacksToken:
		call.refusal = fault.InField(fault.Conflict, "lease_token", "required for this attempt; pass the one from your claim")
	case l.outcome == "" || l.takesLate(r, call.asked):
		return call.act(c, r, l)
	case l.outcome != call.asked:
		call.refusal = l.ended(r)
		if l.outcome == wire.Canceled {
			c.hearFromCanceled(r, l, call.asked != "")
		}
	}
	return nil
}

// hearUsage takes a call's usage, also if the call is then refused: the money was spent.
// It returns false, having done nothing, if the attempt's endpoint must be locked first.
func (c *Change) hearUsage(call *leaseCall, r *row, l lease) bool {
	slug, moved := r.slug, l.endpointID != r.endpointID
	// A release may show that the attempt never ran, and any end settles an unknown cost.
	counts := l.usage.raisedTo(call.usage) != l.usage || l.outcome == "" && call.asked != "" && l.usage.cost == unknownCost
	if counts && (r.budgeted || moved) {
		if call.locked.ID != l.endpointID {
			call.lockFirst = l.endpointID
			return false
		}
		slug = call.locked.Slug
	}
	c.takeUsage(r, l, slug, call.usage)
	return true
}

// hearFromMoved follows a call on a todo that its caller cannot reach. The todo may have
// been canceled and moved, while its run still spends and keeps the subject where it was.
func (c *Change) hearFromMoved(call *leaseCall, r *row) error {
	l, err := findLease(c.ctx, c.Tx, r, call.LeaseToken, nil)
	if err != nil {
		return db.Or(err, nil)
	}
	if (!call.who.Reaches(r.ownerID, l.endpointID) || c.hearUsage(call, r, l)) && l.outcome == wire.Canceled {
		c.hearFromCanceled(r, l, call.asked != "")
	}
	return nil
}

// findLease returns the attempt that the token is from, or with no token the latest.
func findLease(ctx context.Context, tx *db.Tx, r *row, token string, open []lease) (lease, error) {
	hash := secret.Hash(token)
	for _, l := range open {
		if l.todoID == r.id && (token == "" || bytes.Equal(l.tokenHash, hash)) {
			return l, nil
		}
	}
	if token == "" {
		return db.One(ctx, tx, (*lease).fields, selectLeases+`WHERE todo_id = $1 AND seq = $2`, r.id, r.claims)
	}
	return db.One(ctx, tx, (*lease).fields, selectLeases+`WHERE todo_id = $1 AND token_hash = $2`, r.id, hash)
}
