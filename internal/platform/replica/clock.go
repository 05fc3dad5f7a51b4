package replica

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// NotableSkew is how far a machine's clock may be from the database's before its operator is told.
const NotableSkew = 2 * time.Second

// Clock is the database's clock as one replica knows it, so that all replicas go by
// one. Between two readings it runs on the machine's monotonic clock, which nobody
// can set. Timers are the machine's own, since they only measure lengths.
type Clock struct {
	clockwork.Clock
	started time.Time
	shift   atomic.Int64
}

// NewClock returns a clock that shows the machine's time until Follow corrects it.
func NewClock(machine clockwork.Clock) *Clock { return &Clock{Clock: machine, started: machine.Now()} }

// Now is the database's time, to within the quickest of the recent readings.
func (c *Clock) Now() time.Time {
	return c.started.Add(c.Clock.Since(c.started) + time.Duration(c.shift.Load()))
}

// Since goes by Now.
func (c *Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Until goes by Now.
func (c *Clock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }

// Skew is how far the machine's clock is ahead of the database's.
func (c *Clock) Skew() time.Duration { return c.Clock.Now().Round(0).Sub(c.Now()) }

// Follow takes one reading of the database's clock. That was made at some time between
// the question and the answer, so the clock moves only as far as the reading proves it
// wrong, and a slow answer does no harm. One goroutine may call it at a time.
func (c *Clock) Follow(ctx context.Context, read func(context.Context) (time.Time, error)) error {
	asked := c.Now()
	reading, err := read(ctx)
	if err != nil {
		return err
	}
	// The database counts whole microseconds.
	behind, ahead := reading.Sub(c.Now()), asked.Truncate(time.Microsecond).Sub(reading)
	c.shift.Add(int64(max(behind, 0) - max(ahead, 0)))
	return nil
}

// PostgresTime reads PostgreSQL's clock. SQLite has none of its own, and one server.
func PostgresTime(ctx context.Context, q db.Querier) (time.Time, error) {
	return db.Value[time.Time](ctx, q, `SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)`)
}
