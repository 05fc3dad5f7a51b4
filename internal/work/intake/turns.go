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
	// One that needs much memory goes to huge too, so that only one at a time has it.
	usual, huge limit.Turns
	// Compiled rules that the cache does not count are kept alive by whoever
	// waits with them, so an owner gets one such call of each kind at a time.
	// A pasted payload holds memory for which a stored one may be waiting, so
	// those two must not wait for each other.
	firstUse, pastedRun, storedRun limit.Turns
	// behind has, for an owner, when a delivery last ran out of patience.
	behind sync.Map
}

// program is a webhook's rules, or its extract.
type program interface {
	Ready() bool
	Compile()
}

// inTurn compiles p if need be, and calls run with what it must call once it turns out expensive.
// For a hurried delivery it may return errBusy, and what run found then counts for nothing.
func (in *Intake) inTurn(w *webhook.Stored, p program, ev evidence, run func(heavy func(large bool))) error {
	line := &in.turns.usual
	if len(ev.payload) > flight.Usual {
		line = &in.turns.huge
	}
	if !p.Ready() {
		if line == &in.turns.usual { // few huge payloads fit in memory anyway
			leave, err := in.enter(&in.turns.firstUse, w.OwnerID, ev.hurried)
			if err != nil {
				return err
			}
			defer leave()
		}
		in.Webhooks.Compile(w.OwnerID, p)
		in.cache.grew(w)
	}
	// It starts over once it has its turn, since any number may be waiting, and must hold nothing meanwhile.
	var held *limit.Turns
	for leave := func() {}; ; {
		lacks := false
		run(func(large bool) {
			if large {
				line = &in.turns.huge
			}
			if lacks = held != line; lacks {
				predicate.Abandon()
			}
		})
		if leave(); !lacks {
			return nil
		}
		var err error
		if leave, err = in.enter(line, w.OwnerID, ev.hurried); err != nil {
			return err
		}
		held = line
	}
}

// match runs w's rules. For a hurried delivery it may return errBusy.
func (in *Intake) match(w *webhook.Stored, ev evidence) (rule routing.Rule, err error) {
	if ev.putOff { // the rules may read the subject, and their actions go by it
		return rule, errBusy
	}
	late := in.inTurn(w, w.Table, ev, func(heavy func(bool)) { rule, err = w.Table.Match(ev.input(w), ev.released, heavy) })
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
