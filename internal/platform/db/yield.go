package db

import (
	"context"
	"time"
)

const (
	// busyGap is the mean time between writes from which a server counts as busy.
	busyGap = time.Millisecond
	// restFactor leaves background work a quarter of a busy server's time.
	restFactor  = 3
	longestRest = time.Second
)

// Yield begins a step of work that can wait. Call rest after it: if this replica
// was busy with other writes meanwhile, rest leaves the database to them for a while.
func (d *DB) Yield() (rest func(context.Context)) {
	began, before := time.Now(), d.writes.Load()
	return func(ctx context.Context) {
		took, others := time.Since(began), d.writes.Load()-before-1
		if others <= int64(took/busyGap) {
			return
		}
		select {
		case <-time.After(min(restFactor*took, longestRest)):
		case <-ctx.Done():
		}
	}
}

// DeleteInBatches repeats a statement, resting in between, until it removes fewer
// than size rows. Its last parameter, after args, must be its LIMIT.
func (d *DB) DeleteInBatches(ctx context.Context, size int, sql string, args ...any) error {
	args = append(args, size)
	for {
		rest := d.Yield()
		if removed, err := d.Exec(ctx, sql, args...); err != nil || removed < int64(size) {
			return err
		}
		rest(ctx)
	}
}

// Shared says that a transaction is about to stand for n writes, so that Yield sees how busy the server is.
func (d *DB) Shared(n int) { d.writes.Add(int64(n - 1)) }
