package db

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// busyLog is a database whose log has small bounds.
type busyLog struct {
	*DB
	*testing.T
	engine *sqlite
}

func newBusyLog(t *testing.T, bounds logBounds) busyLog {
	d := must(OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "switchboard.db")))
	t.Cleanup(d.Close)
	s := d.engine.(*sqlite)
	must(d.Exec(t.Context(), `CREATE TABLE things (id INTEGER PRIMARY KEY, content BLOB)`))
	s.log.bounds, s.log.next = bounds, bounds.fold
	return busyLog{d, t, s}
}

// grow adds about 25 pages to the log, and returns its length.
func (b busyLog) grow() (pages int) {
	err := b.Tx(b.Context(), func(tx *Tx) error {
		tx.Exec(`REPLACE INTO things VALUES (1, randomblob(100000))`)
		pages = b.engine.log.pages
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	return pages
}

func (b busyLog) holding() bool {
	b.engine.reads.mu.Lock()
	defer b.engine.reads.mu.Unlock()
	return b.engine.reads.held != nil
}

// Each read here lasts until the next has begun, so left alone they would never let go of the log.
func TestReadsThatOverlapLetTheLogStartOver(t *testing.T) {
	t.Parallel()
	b := newBusyLog(t, logBounds{fold: 100, hold: 150, stop: 1 << 30, longRead: time.Hour})
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	relay, begun := make(chan struct{}), make(chan struct{}, 1)
	for range 2 {
		readers.Go(func() {
			for ctx.Err() == nil {
				err := b.query(ctx, `SELECT id FROM things UNION ALL SELECT 0 LIMIT 1`, nil, func() []any {
					time.Sleep(slowRead)
					select {
					case <-relay: // the other may end now
					default:
					}
					for ctx.Err() == nil && !b.holding() {
						select {
						case relay <- struct{}{}:
							return nil
						case begun <- struct{}{}:
						case <-time.After(time.Millisecond):
						}
					}
					return nil
				})
				if err != nil && ctx.Err() == nil {
					t.Error(err)
				}
			}
		})
	}
	<-begun
	for starts, last := 0, 0; starts < 3; {
		pages := b.grow()
		if pages < last {
			starts++
		}
		if last = pages; pages > usualBounds.hold {
			t.Fatalf("the log has grown to %d pages", pages)
		}
	}
}

func TestAReadThatNeverEndsIsStoppedOnlyOnceTheLogIsVeryLong(t *testing.T) {
	t.Parallel()
	bounds := logBounds{fold: 100, hold: 150, stop: 600, longRead: time.Millisecond}
	b := newBusyLog(t, bounds)
	begun, ended := make(chan struct{}), make(chan error, 1)
	b.grow()
	go func() {
		const endless = `WITH RECURSIVE n (i) AS (SELECT id FROM things UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i = 1`
		ended <- b.query(WithPatience(t.Context(), time.Hour), endless, nil, func() []any { close(begun); return nil })
	}()
	<-begun
	longest := 0
	for pages := b.grow(); pages >= longest; pages = b.grow() {
		if longest = pages; pages > usualBounds.hold {
			t.Fatalf("the log has grown to %d pages", pages)
		}
	}
	if err := <-ended; !errors.Is(err, errOverstayed) || longest < bounds.stop {
		t.Errorf("the read ended with %v, and the log had %d pages", err, longest)
	}
}

func TestOnlySlowStatementsAreHeldBack(t *testing.T) {
	t.Parallel()
	rs := newReads()
	_, end := rs.begin(t.Context(), "slow")
	time.Sleep(slowRead)
	end()
	release := rs.hold(time.Hour, false)
	over, cancel := context.WithCancel(t.Context())
	cancel()
	if rs.admit(over, "quick") != nil || rs.admit(over, "slow") == nil {
		t.Error("the wrong statement waits")
	}
	release()
	if rs.admit(over, "slow") != nil {
		t.Error("a statement waits after the release")
	}
}
