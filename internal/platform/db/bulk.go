package db

import (
	"context"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/platform/limit"
)

// bulk is the places for Bulk: one for each commit that the database works on at once.
type bulk struct {
	once    sync.Once
	turns   limit.Turns
	company limit.Company
}

// Company is the one by which Bulk rests. Whoever takes requests tells it of them.
func (d *DB) Company() *limit.Company { return &d.bulk.company }

// Bulk is Tx for one short batch of an owner's long or large write. Owners take
// turns, so an ordinary write waits for one batch at most, and on a busy server
// the next batch gives way for a while.
func (d *DB) Bulk(ctx context.Context, ownerID string, fn func(*Tx) error) error {
	d.bulk.once.Do(func() { d.bulk.turns.Total = int64(1 + min(d.crowd, 1)) })
	if _, err := d.bulk.turns.Take(ctx, ownerID, 1); err != nil {
		return unavailable(err)
	}
	began, giveWay := time.Now(), d.Yield()
	defer func() {
		// Only the work earns a rest, and giving way is a part of that rest.
		rested := time.Now().Add(d.Company().Rest(ownerID, time.Since(began)))
		giveWay(ctx)
		d.bulk.turns.ReturnAndRest(ownerID, 1, max(time.Until(rested), 0))
	}()
	return d.Tx(ctx, fn)
}
