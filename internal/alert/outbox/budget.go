package outbox

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// Budget bounds a sink's messages.
type Budget struct {
	PerHour   int `json:"per_hour,omitempty" minimum:"1" doc:"The default is 30."`
	PerMinute int `json:"per_minute,omitempty" minimum:"1" doc:"The default is 10."`
}

var (
	defaultBudget = Budget{PerHour: 30, PerMinute: 10}
	testBudget    = Budget{PerHour: 360, PerMinute: 6}
)

// ordinary is the share of all but high severity. The last third is kept back,
// so that a flood of lesser news cannot delay a dead letter.
func (b Budget) ordinary() Budget {
	return Budget{max(b.PerHour*2/3, 1), max(b.PerMinute*2/3, 1)}
}

// opensAt returns when one more message fits: now, if it does already. sent is
// the times of the last hour's messages, newest first.
func (b Budget) opensAt(sent []time.Time, now time.Time) time.Time {
	opens := now
	for window, limit := range map[time.Duration]int{time.Hour: b.PerHour, time.Minute: b.PerMinute} {
		if len(sent) >= limit && sent[limit-1].Add(window).After(opens) {
			opens = sent[limit-1].Add(window)
		}
	}
	return opens
}

// A sendLog is the stored times of the calls that count against one budget, so that
// the budget lasts across replicas and restarts. Lock its sink or owner before using it.
type sendLog string

func (l sendLog) recent(ctx context.Context, tx *db.Tx, now time.Time) ([]time.Time, error) {
	return db.Values[time.Time](ctx, tx, `SELECT at FROM sends WHERE ledger = $1 AND at > $2 ORDER BY at DESC`, string(l), now.Add(-time.Hour))
}

// record comes before the call, so that a crash cannot hide one.
func (l sendLog) record(tx *db.Tx, sendID string, now time.Time) {
	tx.Exec(`INSERT INTO sends (id, ledger, at) VALUES ($1, $2, $3)`, sendID, string(l), now)
}

func (l sendLog) forget(tx *db.Tx) { tx.Exec(`DELETE FROM sends WHERE ledger = $1`, string(l)) }
