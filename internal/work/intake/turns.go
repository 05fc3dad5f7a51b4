package intake

import (
	"github.com/switchboard/switchboard/internal/inbound/predicate"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/upload"
)

// turns bound the memory and the cores that rules take. Waiting here is no
// fault: rules have no clock.
type turns struct {
	// Expensive rules wait in one of these, by the size of the payload. That
	// sets their budget: a third of a second at most in usual, and three in huge.
	usual, huge *limit.Serial
	// Compiled rules that the cache does not count are kept alive by whoever
	// waits with them, so an owner gets one such call of each kind at a time.
	// A pasted payload holds memory for which a stored one may be waiting, so
	// those two must not wait for each other.
	firstUse, pastedRun, storedRun limit.Turns
}

// match runs w's rules, and compiles them first if need be.
func (in *Intake) match(w *webhook.Stored, input predicate.Input, released bool) (routing.Rule, error) {
	serial := in.turns.usual
	if len(input.Payload) > upload.Usual {
		serial = in.turns.huge
	}
	if !w.Table.Ready() {
		if serial == in.turns.usual { // few huge payloads fit in memory anyway
			defer in.turns.firstUse.Enter(w.OwnerID)()
		}
		in.Webhooks.Compile(w.OwnerID, w.Table)
		in.cache.grew(w)
	}
	leave := func() {}
	defer func() { leave() }()
	return w.Table.Match(input, released, func() { leave = serial.Enter(w.OwnerID) })
}
