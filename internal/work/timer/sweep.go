package timer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/intake"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	// SweepEvery is how often Sweep should run.
	SweepEvery = time.Second
	// atOnce lets the schedules that are due at midnight share commits, and leaves connections for other work.
	atOnce = 4
)

// due is a schedule whose time has come.
type due struct{ id, endpointID, ownerID string }

func (d *due) fields() []any { return []any{&d.id, &d.endpointID, &d.ownerID} }

// Sweep adds a todo for each schedule that is due. Each has a transaction of its own, so one
// that fails stops no other, and stays due for the next Sweep. Every replica may run it.
func (s *Schedules) Sweep(ctx context.Context) error {
	found, err := db.All(ctx, s.DB, (*due).fields, `SELECT id, endpoint_id, (SELECT owner_id FROM endpoints WHERE id = schedules.endpoint_id)
		FROM schedules WHERE next_at <= $1 ORDER BY next_at`, s.Clock.Now())
	if err != nil {
		return err
	}
	var runs errgroup.Group
	runs.SetLimit(atOnce)
	failures := make([]error, len(found))
	for i, d := range found {
		if s.Intake.Room.Check(d.ownerID) != nil { // it stays due, and its owner's overview says why
			continue
		}
		runs.Go(func() error {
			if err := s.Queue.Change(ctx, func(c *queue.Change) error { return s.run(ctx, c, d) }); err != nil {
				s.failed.Inc()
				failures[i] = fmt.Errorf("the schedule %s of the endpoint %s: %w", d.id, d.endpointID, err)
			}
			return nil
		})
	}
	return errors.Join(runs.Wait(), errors.Join(failures...))
}

// run adds one todo for all the times that have passed and moves the schedule on, or does neither.
func (s *Schedules) run(ctx context.Context, c *queue.Change, d due) error {
	target, err := s.Endpoints.LockShared(ctx, c.Tx, d.endpointID)
	if fault.Is(err, fault.Conflict) { // it is revoked or has expired, and its schedules go with it
		return nil
	} else if err != nil {
		return err
	}
	now := db.Now(s.Clock)
	r, err := db.One(ctx, c.Tx, (*row).fields, selectSchedules+`WHERE id = $1 FOR UPDATE SKIP LOCKED`, d.id)
	if err != nil || r.nextAt.After(now) { // another replica came first, or its owner did
		return db.Or(err, nil)
	}
	times, err := r.times()
	if err != nil {
		return err
	}
	// A payload this small is compressed too quickly to hold up the transaction.
	todo, err := s.Intake.Prepare(target, intake.PushInput{
		Title: r.Title, Queue: r.Queue, Payload: json.RawMessage(r.payload), Subject: r.subject(), Priority: r.Priority,
	})
	if err != nil {
		return err
	}
	if _, err := todo.Store(c, target, true); err != nil {
		return err
	}
	c.Tx.Exec(`UPDATE schedules SET next_at = $2, last_at = $3, last_todo = $4 WHERE id = $1`, r.ID, times.Next(now), now, todo.ID())
	c.Tx.AfterCommit(s.added.Inc)
	return nil
}
