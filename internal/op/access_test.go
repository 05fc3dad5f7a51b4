package op

import (
	"testing"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

func TestNobodyMayCallNothing(t *testing.T) {
	for _, who := range []access.Caller{{}, access.AsPerson(""), access.AsTeam(owner.Team{})} {
		// The parts are nil, so an operation that ran would panic.
		for _, o := range Catalog(Parts{}) {
			if _, err := o.Call(t.Context(), who, Args{}); !fault.Is(err, fault.Forbidden) {
				t.Errorf("%s: got %v", o.Name, err)
			}
		}
		if who.Reaches("", "") || who.Drains("") || who.Manages() {
			t.Errorf("%+v reaches something", who)
		}
	}
}
