package queue

import (
	"testing"

	"github.com/switchboard/switchboard/internal/wire/state"
)

func TestEveryOpenStateIsCounted(t *testing.T) {
	for _, s := range state.Open {
		if new(Depth).tally(s) == nil {
			t.Errorf("give Depth a field for %s", s)
		}
	}
}
