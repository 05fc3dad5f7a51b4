package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// namedQueues returns the queues that the claim is narrowed to, in one order, or none.
func namedQueues(in wire.NextInput) (names []string) {
	for _, name := range append(slices.Clip(in.Queues), in.Queue) {
		if name != "" {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ClaimNext leases the oldest pending todo of the highest priority, and waits for one if asked to.
func (q *Queue) ClaimNext(ctx context.Context, who access.Caller, in wire.NextInput) (wire.Next, error) {
	next, err := q.claimOrWait(ctx, who, in)
	if errors.Is(ctx.Err(), context.Canceled) && fault.Is(err, fault.Unavailable) {
		return wire.Next{Empty: true}, nil // called off between two looks
	}
	return next, err
}

func (q *Queue) claimOrWait(ctx context.Context, who access.Caller, in wire.NextInput) (wire.Next, error) {
	e, err := q.Endpoints.Live(ctx, who, in.EndpointRef)
	if err != nil {
		return wire.Next{}, err
	}
	if in.WaitSeconds == 0 {
		q.waiters.note(e.ID)
		return q.claimNow(ctx, who, e, in)
	}
	// Join the waiters before the first look, or a todo could slip in between.
	w := q.waiters.join(e.ID, in)
	defer q.waiters.leave(w)
	if blockOn(e, in.OnlyIfIn, q.Clock.Now()) != nil { // it may have ended since e was read, and woken nobody
		if who, e, err = q.reread(ctx, who, e.Slug); err != nil {
			return wire.Next{}, err
		}
	}
	next, err := q.claimNow(ctx, who, e, in)
	if err != nil || !next.Empty {
		return next, err
	}
	if err := door.MayStay(ctx); err != nil {
		return wire.Next{}, err
	}
	timeout := q.Clock.NewTimer(time.Duration(in.WaitSeconds) * time.Second)
	defer timeout.Stop()
	for q.waiters.wait(ctx, w, timeout.Chan()) {
		if who, e, err = q.reread(ctx, who, e.Slug); err != nil {
			return wire.Next{}, err
		}
		if next, err = q.claimNow(ctx, who, e, in); err != nil || !next.Empty {
			return next, err
		}
		if next.BlockedBy == endpoint.Out { // the wake-up may be of use to one that does not rest
			q.waiters.nudge(e.ID, false)
		}
	}
	// A block may have begun or ended since the last look. If this fails, that look's word stands.
	if found, err := q.Endpoints.Load(ctx, []string{e.ID}); err == nil && len(found) == 1 {
		next.Block = *cmp.Or(blockOn(found[0], in.OnlyIfIn, q.Clock.Now()), &wire.Block{})
	}
	return next, nil
}

// reread returns the caller and the endpoint as they are now. The token or the grants may have changed too.
func (q *Queue) reread(ctx context.Context, who access.Caller, slug string) (access.Caller, endpoint.Endpoint, error) {
	who, err := q.Endpoints.Refresh(ctx, who)
	if err == nil {
		err = who.May("claim_next")
	}
	if err != nil {
		return who, endpoint.Endpoint{}, err
	}
	e, err := q.Endpoints.Live(ctx, who, endpoint.Ref{Endpoint: slug})
	return who, e, err
}

func (q *Queue) claimNow(ctx context.Context, who access.Caller, e endpoint.Endpoint, in wire.NextInput) (wire.Next, error) {
	queues := namedQueues(in)
	for _, name := range queues {
		field := "queues"
		if strings.EqualFold(name, in.Queue) {
			field = "queue"
		}
		if _, err := e.Queue(field, name); err != nil {
			return wire.Next{}, err
		}
	}
	if len(queues) == 0 {
		queues = e.Queues
	}
	q.metrics.looks.Inc()
	if block := blockOn(e, in.OnlyIfIn, q.Clock.Now()); block != nil {
		return wire.Next{Empty: true, Block: *block}, nil
	}
	if in.OnlyUntried && e.MaxAttempts == 1 { // one failure would make a dead letter of any of them
		return wire.Next{Empty: true}, nil
	}
	c := &claimer{ctx: ctx, endpointID: e.ID, terms: in.Terms}
	err := q.take(ctx, wanted{e.OwnerID, e.ID, strings.Join(queues, "\n"), in.FewestAttempts, in.OnlyUntried, e.MaxClaimsPerHour > 0 || e.MaxCostPerDay > 0}, c)
	if c.row != nil {
		got, err := q.handOver(ctx, who, c)
		if errors.Is(err, event.ErrDamaged) { // that todo is a dead letter now, and the next may be whole
			return q.claimNow(ctx, who, e, in)
		}
		return wire.Next{Todo: &got.Work, Lease: got.Lease}, err
	}
	if blocked, ok := errors.AsType[blockedError](err); ok {
		return wire.Next{Empty: true, Block: blocked.Block}, nil
	}
	if errors.Is(err, errRevoked) {
		err = nil
	}
	return wire.Next{Empty: true}, err
}
