package queue

import (
	"cmp"
	"context"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
)

// stopDamaged makes a dead letter of an open todo whose payload has failed its
// checksum. It returns event.ErrDamaged, unless the database fails.
func (q *Queue) stopDamaged(ctx context.Context, todoID string) error {
	err := q.DB.Tx(ctx, func(tx *db.Tx) error {
		r, err := db.One(ctx, tx, (*row).fields, selectTodos+`WHERE t.id = $1`+string(waitForLocks), todoID)
		if err != nil || !r.state.Open() {
			return db.Or(err, nil)
		}
		now := db.Now(q.Clock)
		r.takeLease(tx, wire.Failed, now)
		event.AllowRedelivery(tx, r.eventID)
		return q.deadLetter(ctx, tx, &r, wire.PayloadDamaged, now)
	})
	return cmp.Or[error](err, event.ErrDamaged)
}
