package instance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/backup"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/replica"
	"github.com/switchboard/switchboard/internal/work/hook"
)

// Restored is the result of a restore.
type Restored struct {
	Contents
	// SetAside is the folder that holds the SQLite database that was replaced.
	SetAside string `json:"set_aside,omitempty"`
	// NewKeyFor is the person who was given the data folder's API key, if the one there did not work.
	NewKeyFor string `json:"new_api_key_for,omitempty"`
}

// NoKey restores a backup whose key is lost, for ResetKey to follow.
var NoKey = Key{From: "nowhere"}

// Restore makes a backup the instance's database, whole or not at all. key is
// the backup's, or zero for the one that a server would use, or NoKey. replace lets it
// take the place of a SQLite database that is in use.
func (o Operator) Restore(ctx context.Context, from io.Reader, key Key, replace bool) (done Restored, err error) {
	h, err := backup.Open(from)
	if err != nil {
		return done, err
	}
	if err := h.Loadable(ctx); err != nil {
		return done, fmt.Errorf("the backup: %w", err)
	}
	if h.KeyCheck != nil && key != NoKey {
		if key, err = o.keyOfBackup(h, key); err != nil {
			return done, err
		}
	}
	done.Contents = contentsOf(h, key)
	if o.Config.DatabaseURL != "" {
		return done, o.loadPostgres(ctx, o.Config.DatabaseURL, h.Snapshot)
	}
	err = o.restoreFolder(ctx, h, key, replace, &done)
	return done, err
}

func (o Operator) keyOfBackup(h backup.Header, key Key) (Key, error) {
	when := h.MadeAt.Format(time.RFC3339)
	if key.box == nil {
		key, _ = findKey(o.Config, h.KeyCheck)
	}
	if key.box == nil {
		return key, fmt.Errorf("a backup holds no encryption key; name the %s that the server had at %s with --key-file, or set %s. If it is lost, add --key-lost", secretKeyFile, when, KeyVariable)
	}
	if !key.fits(h.KeyCheck) {
		return key, fmt.Errorf("%s: not the key of this backup; name the one that the server had at %s with --key-file. If it is lost, add --key-lost", key.From, when)
	}
	return key, nil
}

// Copy fills an unused PostgreSQL database from the instance's, which it leaves
// as it is. It marks a data folder, so that nothing goes on there by mistake.
func (o Operator) Copy(ctx context.Context, url string) (done Contents, err error) {
	if url == o.Config.DatabaseURL {
		return done, errors.New("--to is the same as SWITCHBOARD_DATABASE_URL, which names the source; unset that to copy from the data folder")
	}
	err = o.alone(ctx, func(w *db.Whole) error {
		return o.snapshot(ctx, w, func(_ db.Querier, h backup.Header) error {
			key, err := keyFor(o.Config, h.KeyCheck)
			if err != nil && h.KeyCheck != nil {
				return err
			}
			done = contentsOf(h, key)
			if err := o.loadPostgres(ctx, url, h.Snapshot); err != nil || o.Config.DatabaseURL != "" {
				return err
			}
			if err := writeFile(o.Config.DataDir, copiedFile, "This folder's data moved to PostgreSQL at "+h.MadeAt.Format(time.RFC3339)+"."); err != nil {
				return fmt.Errorf("the copy is whole, but nothing keeps a server off the old folder, so move that away: %w", err)
			}
			return nil
		})
	})
	return done, err
}

func (o Operator) loadPostgres(ctx context.Context, url string, s db.Snapshot) error {
	w, err := db.WholePostgres(ctx, url)
	if err != nil {
		return err
	}
	defer w.Close()
	dead, err := o.awaitNoServer(ctx, w)
	if err != nil && !errors.Is(err, db.ErrBlank) {
		return err
	}
	return o.load(ctx, w, s, func(q db.Querier, tables []db.Table) error {
		if t := inUse(tables); t.Rows > 0 {
			return fmt.Errorf("that PostgreSQL database holds data (%d in %s), which is never overwritten; create an empty one", t.Rows, t.Name)
		}
		return checkNoNewBeats(ctx, q, dead)
	})
}

func (o Operator) load(ctx context.Context, w *db.Whole, s db.Snapshot, mayDrop func(db.Querier, []db.Table) error) error {
	return w.Load(ctx, o.counting(s), mayDrop, func(tx *db.Tx) error {
		replica.ForgetAll(tx)
		hook.StartOver(tx, db.Now(o.Clock))
		return nil
	})
}

// inUse returns the largest table, apart from those that a start alone fills and those excused.
func inUse(tables []db.Table, excused ...string) (largest db.Table) {
	for _, t := range tables {
		if t.Rows > largest.Rows && t.Name != "instance" && t.Name != "replicas" && t.Name != "uptime" && !slices.Contains(excused, t.Name) {
			largest = t
		}
	}
	return largest
}
