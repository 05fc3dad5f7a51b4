package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/platform/replica"
)

// clock says nothing if this machine and PostgreSQL agree on the time.
func (e *exam) clock(ctx context.Context) []Finding {
	if e.db == nil || e.Config.DatabaseURL == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	return compareClocks(ctx, clockwork.NewRealClock(), func(ctx context.Context) (time.Time, error) { return replica.PostgresTime(ctx, e.db) })
}

func compareClocks(ctx context.Context, machine clockwork.Clock, read func(context.Context) (time.Time, error)) []Finding {
	s, shared := section{name: "clock"}, replica.NewClock(machine)
	if err := shared.Follow(ctx, read); err != nil {
		return s.skipped(err.Error())
	}
	skew, side := shared.Skew(), "ahead of"
	if skew.Abs() <= replica.NotableSkew {
		return nil
	} else if skew < 0 {
		side = "behind"
	}
	return s.warning(fmt.Sprintf("this machine's is %v %s PostgreSQL's", skew.Abs().Round(time.Second), side),
		"The server goes by PostgreSQL's, for leases, schedules and senders' timestamps. Run NTP on the machine whose clock is wrong.")
}
