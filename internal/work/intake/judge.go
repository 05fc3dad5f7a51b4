package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/flight"
)

// longestJudging is when Judge leaves the rest to its next call, which also finds owners who have fallen behind since.
const longestJudging = 10 * time.Second

// Judge runs the rules on deliveries that were stored without. Owners take turns,
// each with their oldest first. Replicas may judge the same one, and only one commits it.
func (in *Intake) Judge(ctx context.Context) error {
	owners, err := in.History.OwnersWithUnjudged(ctx)
	for began := in.Clock.Now(); len(owners) > 0 && in.Clock.Since(began) < longestJudging; {
		owners = slices.DeleteFunc(owners, func(ownerID string) bool {
			failure := in.judgeNext(ctx, ownerID)
			if !errors.Is(failure, flight.ErrNoTurn) { // an owner's own backlog is no failure of the server
				err = errors.Join(err, db.Or(failure, nil))
			}
			return failure != nil
		})
	}
	return err
}

// judgeNext returns db.ErrNoRows if the owner has none left.
func (in *Intake) judgeNext(ctx context.Context, ownerID string) error {
	e, headers, err := in.History.NextUnjudged(ctx, ownerID)
	if err != nil {
		return err
	}
	var v verdict
	w, err := in.cache.reload(ctx, e.OriginID)
	if err == nil {
		// It passed the filters and trust when it came.
		err = in.examine(ctx, w, &e, headers, func(ev evidence) { v = in.route(w, ev) })
	}
	if err == nil {
		_, err = in.commitAgain(ctx, access.Caller{}, e, w.Slug(), event.Busy, v, nil)
	}
	// What another try would not mend, such as a deleted webhook, must not hold up the rest.
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Code != fault.Unavailable {
		v = stopped(event.Quarantined, event.RuleFault, "its rules could not judge it afterwards: "+refusal.Message)
		_, err = in.commitAgain(ctx, access.Caller{}, e, e.Endpoint, event.Busy, v, nil)
	}
	if fault.Is(err, fault.Conflict) || fault.Is(err, fault.NotFound) { // it was dealt with, or pruned, meanwhile
		return nil
	}
	return err
}
