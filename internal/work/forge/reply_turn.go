package forge

import (
	"context"
	"errors"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

const (
	// turnLength outlasts the calls of a turn, so that the next one sees what they did.
	turnLength = callTimeout + 10*time.Second
	turnPoll   = 100 * time.Millisecond
)

// turn is the right to write a todo's reply, which one call has at a time across replicas.
type turn struct {
	todoID string
	// number is 1 for the todo's first, before which nothing can have been posted.
	number                      int
	comment                     comment
	triedAt, postedAt, editedAt time.Time
}

func (t *turn) fields() []any {
	return []any{&t.todoID, &t.number, &t.comment.ID, &t.comment.User.ID, &t.comment.URL, &t.triedAt, &t.postedAt, &t.editedAt}
}

// awaitTurn waits for another call's turn to end or run out, for as long as the lease is the caller's.
func (v *Verbs) awaitTurn(ctx context.Context, who access.Caller, in wire.ReplyInput) (t turn, err error) {
	for giveUp := time.After(turnLength + time.Second); ; {
		if err := v.Queue.CheckLease(ctx, who, in.ID, in.LeaseToken); err != nil {
			return t, err
		}
		err = v.DB.Tx(ctx, func(tx *db.Tx) error {
			now := db.Now(v.Clock)
			t, err = db.One(ctx, tx, (*turn).fields, `INSERT INTO reviews (todo_id, turns, turn_until, tried_at) VALUES ($1, 1, $3, $2)
				ON CONFLICT (todo_id) DO UPDATE SET turns = reviews.turns + 1, turn_until = $3, tried_at = COALESCE(reviews.tried_at, $2)
				WHERE reviews.turn_until IS NULL OR reviews.turn_until <= $2
				RETURNING todo_id, turns, comment_id, author_id, url, tried_at, posted_at, edited_at`, in.ID, now, now.Add(turnLength))
			return err
		})
		if !errors.Is(err, db.ErrNoRows) {
			return t, err
		}
		select {
		case <-time.After(turnPoll):
		case <-giveUp:
			return t, fault.New(fault.Unavailable, "another call is still writing the todo's reply; try again")
		case <-ctx.Done():
			return t, ctx.Err()
		}
	}
}

func (v *Verbs) endTurn(ctx context.Context, t turn) error {
	return v.DB.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(`UPDATE reviews SET turn_until = NULL, comment_id = $3, author_id = $4, url = $5, posted_at = $6, edited_at = $7 WHERE todo_id = $1 AND turns = $2`,
			t.todoID, t.number, t.comment.ID, t.comment.User.ID, text.Line(t.comment.URL, 2000), t.postedAt, t.editedAt)
		return nil
	})
}
