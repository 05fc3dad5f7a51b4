package instance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Intact finds out whether a server still has the database that it started on,
// for which Unlock gave it the box. It returns a db.ErrLost, or another error if it cannot tell.
func Intact(ctx context.Context, d *db.DB, box *secret.Box) error {
	if err := d.Intact(ctx); err != nil {
		return err
	}
	check, err := secret.StoredCheck(ctx, d)
	if err != nil {
		return err
	}
	if check == nil {
		return fmt.Errorf("%w: it was emptied", db.ErrLost)
	}
	if !box.IsFor(check) {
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

// WayBackFromDamage says what to do about a db.ErrDamaged.
func WayBackFromDamage(c config.Config) string {
	if c.DatabaseURL != "" {
		return "If only an index is damaged, REINDEX mends it. Otherwise check the disk, stop every replica, " +
			"create an empty database, and fill it with 'switchboard admin restore FILE'."
	}
	return "Check the disk, stop the server and run 'switchboard admin restore --replace FILE', which sets the damaged database aside."
}

// FileSize returns the bytes in SQLite's file, or 0 if there is none.
func FileSize(c config.Config) int64 {
	info, err := os.Stat(filepath.Join(c.DataDir, databaseFile))
	if err != nil || c.DatabaseURL != "" {
		return 0
	}
	return info.Size()
}
