package instance

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// DatabasePath is the SQLite file in a data folder.
func DatabasePath(dataDir string) string { return filepath.Join(dataDir, databaseFile) }

// PrivateFiles are the files in the data folder that only the server's user should reach.
var PrivateFiles = []string{databaseFile, databaseFile + "-wal", databaseFile + "-shm", secretKeyFile, apiKeyFile}

// Read is Open for a caller that must change nothing.
func Read(ctx context.Context, c config.Config) (*db.Reader, error) {
	if c.DatabaseURL != "" {
		return db.ReadPostgres(ctx, c.DatabaseURL)
	}
	if err := Usable(ctx, c); err != nil {
		return nil, err
	}
	return db.ReadSQLite(filepath.Join(c.DataDir, databaseFile))
}

// ReadKey is Unlock for a caller that must change nothing. It also says where
// the key is from. The error is db.ErrNoRows if the database has never had a key.
func ReadKey(ctx context.Context, q db.Querier, c config.Config) (box *secret.Box, from string, err error) {
	check, err := secret.StoredCheck(ctx, q)
	if err != nil || check == nil {
		return nil, "", cmp.Or(err, db.ErrNoRows)
	}
	key, err := keyFor(c, check)
	return key.box, key.From, err
}
