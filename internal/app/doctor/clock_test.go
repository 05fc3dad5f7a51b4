package doctor

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
)

func TestAClockThatDiffersFromPostgreSQLsIsAWarning(t *testing.T) {
	machine := clockwork.NewFakeClock()
	for skew, want := range map[time.Duration]string{time.Second: "", 3 * time.Minute: "3m0s ahead of", -3 * time.Minute: "3m0s behind"} {
		found := compareClocks(t.Context(), machine, func(context.Context) (time.Time, error) { return machine.Now().Add(-skew), nil })
		if want == "" && found != nil || want != "" && (len(found) != 1 || found[0].Status != Warning || !strings.Contains(found[0].Detail, want)) {
			t.Errorf("a skew of %v: %+v", skew, found)
		}
	}
}
