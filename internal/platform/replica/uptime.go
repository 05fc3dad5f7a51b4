package replica

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// The table uptime is the one record of when any replica could serve. Each row is
// one replica's run of commits, and an outage is a time that no row covers. No two
// replicas write the same row, so one that hangs with a lock holds up no other.

const (
	// MarkEvery is how often Uptime.Mark should run.
	MarkEvery = time.Second
	// longestGap is the most time between two marks that is not an outage.
	longestGap = 3 * MarkEvery
	keepUptime = 30 * 24 * time.Hour
)

// Uptime writes this replica's part of the record. One goroutine may use it at a time.
type Uptime struct {
	DB    *db.DB
	Clock clockwork.Clock
	// DiskFull, if set, reports whether the replica refuses deliveries though it can commit.
	DiskFull func() bool

	row                       string
	since, takingSince, until time.Time
}

// Mark records that this replica can commit now. After a gap it begins a new row,
// whether the process or the database stood still, or the clock jumped. So it does when
// the disk fills or has room again, which is no outage for leases.
func (u *Uptime) Mark(ctx context.Context) error {
	now, row, since, takingSince := db.Now(u.Clock), u.row, u.since, u.takingSince
	full := u.DiskFull != nil && u.DiskFull()
	err := u.DB.Tx(ctx, func(tx *db.Tx) (err error) {
		if row == "" || now.Sub(u.until) > longestGap || full != takingSince.IsZero() {
			row, takingSince = id.New("up", now), now
			if since, err = UpSince(ctx, tx, now); err != nil {
				return err
			}
			// The age is counted from the latest mark that took deliveries, so the start of the longest outage is still known.
			tx.Exec(`DELETE FROM uptime WHERE until < (`+lastTakenBefore+`) - $2`, now, int(keepUptime.Microseconds()))
		}
		if since.After(now) { // the clock was set back
			since = now
		}
		if full {
			takingSince = time.Time{}
		} else if takingSince.After(now) {
			takingSince = now
		}
		tx.Exec(`INSERT INTO uptime (id, since, taking_since, until) VALUES ($1, $2, $3, $4)
			ON CONFLICT (id) DO UPDATE SET since = $2, taking_since = $3, until = $4`, row, since, takingSince, now)
		return nil
	})
	if err == nil {
		u.row, u.since, u.takingSince, u.until = row, since, takingSince, now
	}
	return err
}

// Bridge has the next Mark count the time since the last as served. It is for a clock that is moved by hand.
func (u *Uptime) Bridge() { u.until = db.Now(u.Clock) }

// UpSince returns when the last outage ended. If no replica has marked
// its end yet it returns now, since the caller has just been able to read.
// It is never later than now, though a clock that was set back leaves rows that are.
func UpSince(ctx context.Context, q db.Querier, now time.Time) (time.Time, error) {
	return db.Value[time.Time](ctx, q, `SELECT COALESCE(MIN(since), $1) FROM uptime WHERE until >= $2 AND since <= $1`, now, now.Add(-longestGap))
}
