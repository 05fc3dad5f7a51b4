package queue

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/wire"
)

// lease is the part of an attempt that decides who may act on it.
type lease struct {
	todoID, endpointID string
	seq                int
	tokenHash          []byte
	outcome            wire.Outcome
	// needsToken is set if the claim asked for require_fence.
	needsToken bool
	seconds    int
}

const selectLeases = `SELECT todo_id, endpoint_id, seq, token_hash, outcome, fenced, lease_seconds FROM attempts `

func (l *lease) fields() []any {
	return []any{&l.todoID, &l.endpointID, &l.seq, &l.tokenHash, &l.outcome, &l.needsToken, &l.seconds}
}

// leaseCall is a call on a todo whose lease the caller says it has.
type leaseCall struct {
	who access.Caller
	wire.LeaseRef
	asked wire.Outcome
	act   func(*Change, *row, lease) error

	row     *row
	refusal error
}

// underLease runs act if the caller has the todo's open attempt. A lease that
// is past its time but not yet reaped still counts: nobody else has the todo.
// If the caller's attempt already ended with the outcome that it asks for, the
// call is a repeat, and succeeds with no effect.
func (q *Queue) underLease(ctx context.Context, who access.Caller, in wire.LeaseRef, asked wire.Outcome, act func(*Change, *row, lease) error) (wire.Todo, error) {
	c := &leaseCall{who: who, LeaseRef: in, asked: asked, act: act}
	err := q.leases.Do(ctx, who.OwnerID(), c, func(ctx context.Context, calls []*leaseCall) error { return q.serveLeases(ctx, calls, skipLocked) })
	if err == nil && fault.Is(c.refusal, fault.NotFound) { // or locked, or put off
		err = q.serveLeases(ctx, []*leaseCall{c}, waitForLocks)
	}
	if err != nil || c.refusal != nil {
		return wire.Todo{}, cmp.Or(err, c.refusal)
	}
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
		if _, err := c.lock(ids, calls[0].who.OwnerID(), lock); err != nil {
			return err
		}
		open, err := db.All(ctx, c.Tx, (*lease).fields, selectLeases+`WHERE todo_id = ANY($1) AND outcome = ''`, ids)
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
		return err
	})
}

// serveLease returns an error only if the transaction is lost.
func (c *Change) serveLease(call *leaseCall, r *row, open []lease) error {
	l, err := findLease(c.ctx, c.Tx, r, call.LeaseToken, open)
	switch {
	case errors.Is(err, db.ErrNoRows) && call.LeaseToken == "":
		call.refusal = fault.New(fault.Conflict, "the todo is %s, so nobody has its lease", r.stateInWords())
	case errors.Is(err, db.ErrNoRows):
		call.refusal = fault.InField(fault.Conflict, "lease_token", "not from a claim of this todo")
	case err != nil:
		return err
	case call.LeaseToken == "" && (l.needsToken || r.claims > 1):
		// After a first claim, a call with no token may be a late one from an earlier worker.
		call.refusal = fault.InField(fault.Conflict, "lease_token", "required for this attempt; pass the one from your claim")
	case l.outcome == "":
		return call.act(c, r, l)
	case l.outcome != call.asked:
		call.refusal = fault.New(fault.Conflict, "this attempt has ended (%s) and the todo is %s; stop working on it", l.outcome, r.stateInWords())
		if l.outcome == wire.Canceled {
			c.hearFromCanceled(r, l, call.asked != "")
		}
	}
	return nil
}

// findLease returns the attempt that the token is from, or with no token the open one.
func findLease(ctx context.Context, tx *db.Tx, r *row, token string, open []lease) (lease, error) {
	hash := secret.Hash(token)
	for _, l := range open {
		if l.todoID == r.id && (token == "" || bytes.Equal(l.tokenHash, hash)) {
			return l, nil
		}
	}
	return db.One(ctx, tx, (*lease).fields, selectLeases+`WHERE todo_id = $1 AND token_hash = $2`, r.id, hash)
}
