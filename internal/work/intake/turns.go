package intake

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/predicate"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/limit"
)

const (
	// patience is how long a delivery waits for a turn. Slack, the least patient sender, gives three seconds.
	patience = time.Second
	// behindFor is how long after that its owner's deliveries do not wait at all.
	// Waiting ones hold memory, for which yet more would queue.
	behindFor = 5 * time.Second
)

var errBusy = errors.New("the delivery's turn did not come in time")

// turns bound the memory and the cores that rules take. Waiting here is no
// fault: a delivery whose turn does not come in time is judged afterwards.
type turns struct {
	// Expensive rules wait in one of these, by the size of the payload. That
	// sets their budget: a third of a second at most in usual, and three in huge.
	usual, huge limit.Turns
	// Compiled rules that the cache does not count are kept alive by whoever
	// waits with them, so an owner gets one such call of each kind at a time.
	// A pasted payload holds memory for which a stored one may be waiting, so
	// those two must not wait for each other.
	firstUse, pastedRun, storedRun limit.Turns
	// behind has, for an owner, when a delivery last ran out of patience.
	behind sync.Map
}

// match runs w's rules, and compiles them first if need be. For a hurried delivery it may return errBusy.
func (in *Intake) match(w *webhook.Stored, input predicate.Input, ev evidence) (routing.Rule, error) {
	line := &in.turns.usual
	if len(input.Payload) > flight.Usual {
		line = &in.turns.huge
	}
	if !w.Table.Ready() {
		if line == &in.turns.usual { // few huge payloads fit in memory anyway
			leave, err := in.enter(&in.turns.firstUse, w.OwnerID, ev.hurried)
			if err != nil {
				return routing.Rule{}, err
			}
			defer leave()
		}
		in.Webhooks.Compile(w.OwnerID, w.Table)
		in.cache.grew(w)
	}
	var leave func()
	var late error
	rule, err := w.Table.Match(input, ev.released, func() {
		if leave, late = in.enter(line, w.OwnerID, ev.hurried); late != nil {
			predicate.Abandon()
		}
	})
	if leave != nil {
		leave()
	}
	return rule, cmp.Or(late, err)
}

func (in *Intake) enter(line *limit.Turns, ownerID string, hurried bool) (leave func(), err error) {
	if !hurried {
		return line.Enter(ownerID), nil
	}
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	if last, found := in.turns.behind.Load(ownerID); found && in.Clock.Since(last.(time.Time)) < behindFor {
		giveUp()
	} else {
		defer in.Clock.AfterFunc(patience, func() {
			in.turns.behind.Store(ownerID, in.Clock.Now())
			giveUp()
		}).Stop()
	}
	if leave, err = line.Take(ctx, ownerID, 1); err != nil {
		return nil, errBusy
	}
	return leave, nil
}
