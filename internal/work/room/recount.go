package room

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
)

const (
	recountEvery = 24 * time.Hour
	// A call of Recount reads at most recountSteps times recountRows of each table.
	recountSteps, recountRows = 10, 200
	// settleLag is how long other replicas are given to settle what they had stored when a recount began.
	settleLag = 3 * time.Second
)

// recount is a slow walk through all that was stored when it began. It finds what
// the running counts lack: a crash's last second, and everything from before an upgrade.
type recount struct {
	began time.Time
	// walks is nil between two recounts.
	walks []*walk
	// before is each owner's running counts at the start, and later those after settleLag.
	before, later map[string]change
	// found is what the walks have met.
	found map[string]int64
}

// walk goes through one table by id, up to last.
type walk struct {
	after, last string
	sizes       func(ctx context.Context, after, last string, n int) ([]event.Sized, error)
}

// Recount does a bounded part of a recount, which begins with the server and then once a day. Run it every second.
func (r *Room) Recount(ctx context.Context) (err error) {
	c := &r.recount
	if c.walks == nil {
		if r.Clock.Since(c.began) < recountEvery {
			return nil
		}
		return r.beginRecount(ctx)
	}
	if r.Clock.Since(c.began) < settleLag {
		return nil
	}
	if c.later == nil {
		if c.later, err = r.runningCounts(ctx); err != nil {
			return err
		}
	}
	for _, w := range c.walks {
		for step := 0; step < recountSteps && w.after != w.last; step++ {
			rows, err := w.sizes(ctx, w.after, w.last, recountRows)
			if err != nil {
				return err
			}
			for _, row := range rows {
				w.after, c.found[row.OwnerID] = row.ID, c.found[row.OwnerID]+int64(row.Bytes)
			}
			if len(rows) < recountRows {
				w.after = w.last
			}
		}
	}
	if slices.ContainsFunc(c.walks, func(w *walk) bool { return w.after != w.last }) {
		return nil
	}
	return r.endRecount(ctx)
}

// counts is a row of stored_bytes.
type counts struct {
	ownerID string
	change
	corrected int64
}

// settledCounts includes all that this replica has counted.
func (r *Room) settledCounts(ctx context.Context) ([]counts, error) {
	if err := r.Settle(ctx); err != nil {
		return nil, err
	}
	return db.All(ctx, r.DB, func(c *counts) []any { return []any{&c.ownerID, &c.added, &c.freed, &c.corrected} },
		`SELECT owner_id, added, freed, corrected FROM stored_bytes`)
}

func (r *Room) runningCounts(ctx context.Context) (map[string]change, error) {
	rows, err := r.settledCounts(ctx)
	if err != nil {
		return nil, err
	}
	byOwner := map[string]change{}
	for _, row := range rows {
		byOwner[row.ownerID] = row.change
	}
	return byOwner, nil
}

func (r *Room) beginRecount(ctx context.Context) error {
	before, err := r.runningCounts(ctx)
	if err != nil {
		return err
	}
	c := recount{began: r.Clock.Now(), before: before, found: map[string]int64{}}
	for ownerID := range before {
		c.found[ownerID] = 0
	}
	events := &walk{sizes: r.History.Sizes}
	todos := &walk{sizes: func(ctx context.Context, after, last string, n int) ([]event.Sized, error) {
		return r.Queue.Sizes(ctx, after, last, c.began, n)
	}}
	if events.last, err = r.History.LastID(ctx); err != nil {
		return err
	}
	if todos.last, err = r.Queue.LastID(ctx); err != nil {
		return err
	}
	c.walks = []*walk{events, todos}
	r.recount = c
	return nil
}

// endRecount corrects the counts. What was settled just after the start, or pruned meanwhile, may
// have been met or not. So the walk gives only a range for the truth, and a count inside it stands.
// That also lets replicas recount side by side.
func (r *Room) endRecount(ctx context.Context) error {
	c := &r.recount
	rows, err := r.settledCounts(ctx)
	if err != nil {
		return err
	}
	corrected := map[string]int64{}
	for _, row := range rows {
		corrected[row.ownerID] = row.corrected
	}
	for _, ownerID := range slices.Sorted(maps.Keys(c.found)) {
		before := c.before[ownerID]
		// The least correction is right if the walk met all of that, and the most, once all that is freed is added, if it met none.
		least, most := c.found[ownerID]-c.later[ownerID].added+before.freed, c.found[ownerID]-before.added
		if corrected[ownerID] == least {
			continue
		}
		err := r.DB.Tx(ctx, func(tx *db.Tx) error {
			add(tx, ownerID, change{})
			tx.Exec(`UPDATE stored_bytes SET corrected = CASE WHEN corrected < $2 THEN $2 WHEN corrected > $3 + freed THEN $3 + freed ELSE corrected END
				WHERE owner_id = $1`, ownerID, least, most)
			return nil
		})
		if err != nil {
			return err
		}
		r.Stored(ownerID, 0) // so that it is read again
	}
	*c = recount{began: c.began}
	return r.Settle(ctx)
}
