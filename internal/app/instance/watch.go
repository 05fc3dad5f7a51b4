package instance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Watch finds out whether a server still has the database that it started on.
type Watch struct {
	lost atomic.Bool
	// check is the first key check that was seen. Each installation has its own, even with the same key.
	check atomic.Pointer[[]byte]
}

// Lost is what the last Check found, of those that could tell.
func (w *Watch) Lost() bool { return w.lost.Load() }

// Check returns a db.ErrLost, or another error if it cannot tell.
func (w *Watch) Check(ctx context.Context, d *db.DB) error {
	err := d.Intact(ctx)
	if err == nil {
		err = w.sameInstallation(ctx, d)
	}
	if err == nil || errors.Is(err, db.ErrLost) {
		w.lost.Store(err != nil)
	}
	return err
}

func (w *Watch) sameInstallation(ctx context.Context, d *db.DB) error {
	check, err := secret.StoredCheck(ctx, d)
	if err != nil {
		return err
	}
	if check == nil {
		return fmt.Errorf("%w: it was emptied", db.ErrLost)
	}
	w.check.CompareAndSwap(nil, &check)
	if !bytes.Equal(check, *w.check.Load()) {
		return fmt.Errorf("%w: it holds another installation, or has another key", db.ErrLost)
	}
	return nil
}

// WayBack says what to do about a db.ErrLost.
func WayBack(c config.Config) string {
	if c.DatabaseURL != "" {
		return "Stop every replica, create an empty database, and fill it with 'switchboard admin restore FILE'. A restart alone may begin a new installation."
	}
	return "Put back what was moved, and restart the server. If " + databaseFile + " was deleted, or it or its log was cut short, " +
		"stop the server and run 'switchboard admin restore --replace FILE'."
}
