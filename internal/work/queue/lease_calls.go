package queue

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/wire"
)

// lease is the part of an attempt that decides who may act on it.
type lease struct {
	todoID    string
	tokenHash []byte
	outcome   wire.Outcome
	// needsToken is set if the claim asked for require_fence.
	needsToken bool
	seconds    int
}

const selectLeases = `SELECT todo_id, token_hash, outcome, fenced, lease_seconds FROM attempts `

func (l *lease) fields() []any {
	return []any{&l.todoID, &l.tokenHash, &l.outcome, &l.needsToken, &l.seconds}
}

// leaseCall is a call on a todo whose lease the caller says it has.
type leaseCall struct {
	who access.Caller
	wire.LeaseRef
	asked wire.Outcome
	act   func(context.Context, *db.Tx, *row, lease, time.Time) error

	todo    wire.Todo
	refusal error
}

// underLease runs act if the caller has the todo's open attempt. A lease that
// is past its time but not yet reaped still counts: nobody else has the todo.
// If the caller's attempt already ended with the outcome that it asks for, the
// call is a repeat, and succeeds with no effect.
func (q *Queue) underLease(ctx context.Context, who access.Caller, in wire.LeaseRef, asked wire.Outcome, act func(context.Context, *db.Tx, *row, lease, time.Time) error) (wire.Todo, error) {
	c := &leaseCall{who: who, LeaseRef: in, asked: asked, act: act}
	err := q.leases.Do(ctx, who.OwnerID(), c, func(ctx context.Context, calls []*leaseCall) error { return q.serveLeases(ctx, calls, skipLocked) })
	if err == nil && fault.Is(c.refusal, fault.NotFound) { // or locked
		c.refusal = nil
		err = q.serveLeases(ctx, []*leaseCall{c}, waitForLocks)
	}
	if err != nil {
		return wire.Todo{}, err
	}
	return c.todo, c.refusal
}

// serveLeases takes calls of one owner.
func (q *Queue) serveLeases(ctx context.Context, calls []*leaseCall, lock locking) error {
	return q.DB.Tx(ctx, func(tx *db.Tx) (err error) {
		for len(calls) > 0 && err == nil {
			calls, err = q.serveFirst(ctx, tx, calls, lock)
		}
		return err
	})
}

// serveFirst serves the first call on each todo. It returns the others, which must see what that did.
func (q *Queue) serveFirst(ctx context.Context, tx *db.Tx, calls []*leaseCall, lock locking) (later []*leaseCall, err error) {
	var first []*leaseCall
	var ids []string
	for _, c := range calls {
		if slices.Contains(ids, c.ID) {
			later = append(later, c)
		} else {
			first, ids = append(first, c), append(ids, c.ID)
		}
	}
	rows, err := db.All(ctx, tx, (*row).fields, selectTodos+`WHERE t.id = ANY($1)`+ofOwner+string(lock), ids, calls[0].who.OwnerID())
	if err != nil {
		return nil, err
	}
	open, err := db.All(ctx, tx, (*lease).fields, selectLeases+`WHERE todo_id = ANY($1) AND outcome = ''`, ids)
	if err != nil {
		return nil, err
	}
	for _, c := range first {
		i := slices.IndexFunc(rows, func(r row) bool { return r.id == c.ID && r.reachedBy(c.who) })
		if i < 0 {
			c.refusal = fault.Missing("todo")
			continue
		}
		tx.Part()
		if err := q.serveLease(ctx, tx, c, &rows[i], open); err != nil {
			return nil, err
		}
		c.todo = rows[i].todo()
	}
	return later, nil
}

// serveLease returns an error only if the transaction is lost.
func (q *Queue) serveLease(ctx context.Context, tx *db.Tx, c *leaseCall, r *row, open []lease) error {
	l, err := findLease(ctx, tx, r, c.LeaseToken, open)
	switch {
	case errors.Is(err, db.ErrNoRows) && c.LeaseToken == "":
		c.refusal = fault.New(fault.Conflict, "the todo is %s, so nobody has its lease", r.stateInWords())
	case errors.Is(err, db.ErrNoRows):
		c.refusal = fault.InField(fault.Conflict, "lease_token", "not from a claim of this todo")
	case err != nil:
		return err
	case c.LeaseToken == "" && (l.needsToken || r.claims > 1):
		// After a first claim, a call with no token may be a late one from an earlier worker.
		c.refusal = fault.InField(fault.Conflict, "lease_token", "required for this attempt; pass the one from your claim")
	case l.outcome == "":
		return c.act(ctx, tx, r, l, db.Now(q.Clock))
	case l.outcome != c.asked:
		c.refusal = fault.New(fault.Conflict, "this attempt has ended (%s) and the todo is %s; stop working on it", l.outcome, r.stateInWords())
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
