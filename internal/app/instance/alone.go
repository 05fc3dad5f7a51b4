package instance

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/replica"
)

// Occupy keeps other servers, restores, copies and rotations out of a SQLite
// data folder, which it makes if need be, until vacate or the process's end.
func Occupy(c config.Config) (vacate func(), err error) {
	if c.DatabaseURL != "" {
		return func() {}, nil
	}
	if err := makeDataDir(c.DataDir); err != nil {
		return nil, fmt.Errorf("SWITCHBOARD_DATA_DIR: %w", err)
	}
	lock := flock.New(filepath.Join(c.DataDir, lockFile))
	switch got, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("SWITCHBOARD_DATA_DIR: %w", err)
	case !got:
		return nil, fmt.Errorf("a server is running on %s, or a restore, a copy or a key rotation is; stop it first", c.DataDir)
	}
	matchOwner(lock.Path())
	return func() { _ = lock.Close() }, nil
}

var errRunning = errors.New("a server is running on that PostgreSQL database; stop every replica first")

// Operator does the work that concerns a whole instance.
type Operator struct {
	Config config.Config
	Clock  clockwork.Clock
	// Note is called with why a command is waiting, and Progress with how many rows it has moved.
	Note     func(string)
	Progress func(done, total int)
}

// awaitNoServer refuses a PostgreSQL database that a server runs on. A lock would
// not show that behind a pooler, so it watches the replicas' beats, as they do
// each other's. It returns the beats of those that died.
func (o Operator) awaitNoServer(ctx context.Context, w *db.Whole) (dead []string, err error) {
	dead, err = replica.Beats(ctx, w)
	if err != nil || len(dead) == 0 {
		return nil, err
	}
	o.Note(fmt.Sprintf("A server is running on the PostgreSQL database, or did not stop cleanly. Telling which takes up to %.0f s.", replica.DeadAfter.Seconds()))
	for range replica.DeadAfter / time.Second {
		select {
		case <-o.Clock.After(time.Second):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if err := checkNoNewBeats(ctx, w, dead); err != nil {
			return nil, err
		}
	}
	return dead, nil
}

// checkNoNewBeats checks that no server has shown itself since awaitNoServer. One may have left.
func checkNoNewBeats(ctx context.Context, q db.Querier, dead []string) error {
	beats, err := replica.Beats(ctx, q)
	if slices.ContainsFunc(beats, func(beat string) bool { return !slices.Contains(dead, beat) }) {
		return errRunning
	}
	return err
}

// alone calls fn with the instance's database, unless a server runs on it.
func (o Operator) alone(ctx context.Context, fn func(*db.Whole) error) error {
	if err := MustExist(ctx, o.Config); err != nil {
		return err
	}
	vacate, err := Occupy(o.Config)
	if err != nil {
		return err
	}
	defer vacate()
	w, err := openWhole(ctx, o.Config)
	if err != nil {
		return err
	}
	defer w.Close()
	if o.Config.DatabaseURL != "" {
		if _, err := o.awaitNoServer(ctx, w); err != nil {
			return err
		}
	}
	return fn(w)
}
