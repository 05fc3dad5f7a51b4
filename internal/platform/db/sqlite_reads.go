package db

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// slowRead is how long a read takes that the writer cannot count on waiting out.
	slowRead = readerWait / 3
	// slowFor is how long its statement is then taken for slow.
	slowFor = time.Minute
)

var errOverstayed = errors.New("a long read was stopped, since it kept SQLite's log from starting over")

// reads knows the reads under way. The log can start over only at a moment with
// none that is slow, and slow ones that overlap would never leave such a moment.
// So the checkpointer makes one, while quick reads and all writes go on.
type reads struct {
	mu      sync.Mutex
	running map[*read]struct{}
	// slowAt is when each statement was last slow.
	slowAt map[string]time.Time
	// held is closed when slow statements may run again, and is nil while they may.
	held chan struct{}
}

type read struct {
	began time.Time
	stop  context.CancelCauseFunc
}

func newReads() *reads { return &reads{running: map[*read]struct{}{}, slowAt: map[string]time.Time{}} }

// admit waits while slow statements are held back, if this is one.
func (rs *reads) admit(ctx context.Context, sql string) error {
	rs.mu.Lock()
	held := rs.held
	waits := held != nil && time.Since(rs.slowAt[sql]) < slowFor
	rs.mu.Unlock()
	if !waits {
		return nil
	}
	select {
	case <-held:
		return nil
	case <-ctx.Done():
		return unavailable(context.Cause(ctx))
	}
}

// begin returns the context for a read. Call end once that has let go of the database.
func (rs *reads) begin(ctx context.Context, sql string) (_ context.Context, end func()) {
	r := &read{began: time.Now()}
	ctx, r.stop = context.WithCancelCause(ctx)
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.running[r] = struct{}{}
	return ctx, func() {
		r.stop(nil)
		rs.mu.Lock()
		defer rs.mu.Unlock()
		delete(rs.running, r)
		if time.Since(r.began) >= slowRead {
			rs.slowAt[sql] = time.Now()
		}
	}
}

// hold keeps slow statements from beginning until release, and waits for the reads under
// way. It gives up once one has run for as long as patience, or with force stops that one.
func (rs *reads) hold(patience time.Duration, force bool) (release func()) {
	held := make(chan struct{})
	rs.mu.Lock()
	rs.held = held
	rs.mu.Unlock()
	// The second round is for those that were admitted, and had yet to get a connection.
	if rs.await(patience, force) {
		rs.await(patience, force)
	}
	return func() {
		rs.mu.Lock()
		defer rs.mu.Unlock()
		if rs.held == held {
			rs.held = nil
		}
		close(held)
	}
}

func (rs *reads) await(patience time.Duration, force bool) bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	oldestFirst := slices.SortedFunc(maps.Keys(rs.running), func(a, b *read) int { return a.began.Compare(b.began) })
	for _, r := range oldestFirst {
		for _, running := rs.running[r]; running; _, running = rs.running[r] {
			if time.Since(r.began) >= patience {
				if !force {
					return false
				}
				r.stop(errOverstayed)
			}
			rs.mu.Unlock()
			time.Sleep(time.Millisecond)
			rs.mu.Lock()
		}
	}
	return true
}
