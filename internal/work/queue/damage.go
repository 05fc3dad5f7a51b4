package queue

import (
	"cmp"
	"context"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/wire"
)

// stopDamaged makes a dead letter of an open todo whose payload has failed its
// checksum. It returns event.ErrDamaged, unless the database fails.
func (q *Queue) stopDamaged(ctx context.Context, todoID string) error {
	err := q.Change(ctx, func(c *Change) error {
		rows, err := c.lock([]string{todoID}, "", waitForLocks)
		if err != nil || len(rows) == 0 || !rows[0].state.Open() {
			return err
		}
		rows[0].takeLease(c.Tx, wire.Failed, c.now)
		event.AllowRedelivery(c.Tx, rows[0].eventID)
		return c.deadLetter(rows[0], wire.PayloadDamaged)
	})
	return cmp.Or[error](err, event.ErrDamaged)
}
