// Package instance opens what one installation keeps: its database, its
// encryption key and, on SQLite, the data folder that needs no set-up. It also
// does what concerns all of that: backups, restores, copies and a change of key.
package instance

import (
	"context"
	"fmt"
	"os/user"
	"path/filepath"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/platform/db"
)

// Open returns the migrated database. A new SQLite database also gets its first
// person, whose API key goes in the data folder for the CLI to find.
func Open(ctx context.Context, c config.Config, clock clockwork.Clock) (*db.DB, error) {
	if c.DatabaseURL != "" {
		d, err := db.OpenPostgres(ctx, c.DatabaseURL)
		if err != nil {
			return nil, fmt.Errorf("SWITCHBOARD_DATABASE_URL: %w", err)
		}
		return d, nil
	}
	if err := makeDataDir(c.DataDir); err != nil {
		return nil, fmt.Errorf("SWITCHBOARD_DATA_DIR: %w", err)
	}
	if err := Usable(ctx, c); err != nil {
		return nil, err
	}
	return openFolder(ctx, c, clock)
}

func openFolder(ctx context.Context, c config.Config, clock clockwork.Clock) (*db.DB, error) {
	d, err := db.OpenSQLite(ctx, filepath.Join(c.DataDir, databaseFile))
	if err != nil {
		return nil, fmt.Errorf("SWITCHBOARD_DATA_DIR: %w", err)
	}
	name := "owner"
	if u, err := user.Current(); err == nil && u.Username != "" {
		name = u.Username
	}
	err = (&owner.Owners{DB: d, Clock: clock}).AddFirst(ctx, name, func(apiKey string) error { return writeFile(c.DataDir, apiKeyFile, apiKey) })
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// openWhole connects to a database that a server has made, and changes nothing in it.
func openWhole(ctx context.Context, c config.Config) (w *db.Whole, err error) {
	if err := MustExist(ctx, c); err != nil {
		return nil, err
	}
	if c.DatabaseURL == "" {
		return db.WholeSQLite(ctx, filepath.Join(c.DataDir, databaseFile))
	}
	if w, err = db.WholePostgres(ctx, c.DatabaseURL); err != nil {
		return nil, fmt.Errorf("SWITCHBOARD_DATABASE_URL: %w", err)
	}
	return w, nil
}
