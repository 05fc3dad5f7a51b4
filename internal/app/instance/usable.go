package instance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/platform/db"
)

// Unusable is the refusal of a data folder that does not hold its
// installation's present data. Only a restore works on it.
type Unusable struct{ Cause, Advice string }

func (u *Unusable) Error() string { return u.Cause + ". " + u.Advice }

// Usable returns an Unusable for a data folder that would start as a new
// installation in the place of one that has run, or as an outdated copy of one.
// It changes nothing.
func Usable(ctx context.Context, c config.Config) error {
	dir := c.DataDir
	switch {
	case c.DatabaseURL != "":
		return nil
	case !exists(dir, databaseFile) && exists(dir, stagedFile):
		return &Unusable{"a restore into " + dir + " has not finished", "Run it again, or move the folder away to start anew."}
	case exists(dir, copiedFile):
		return &Unusable{"the data in " + dir + " has moved to PostgreSQL", fmt.Sprintf(
			"To go on there, set SWITCHBOARD_DATABASE_URL and %s. To come back, back that database up and run 'switchboard admin restore --replace FILE' here; "+
				"or delete %s, which leaves out all that has happened since the copy.", KeyVariable, filepath.Join(dir, copiedFile))}
	}
	// A first start makes the tables, writes the API key, commits the first
	// person, and only then writes the other two. So each proves the step before.
	hadPerson := exists(dir, secretKeyFile) || exists(dir, urlFile)
	hadTables := hadPerson || exists(dir, apiKeyFile)
	if !hadTables {
		return nil
	}
	path := filepath.Join(dir, databaseFile)
	switch tables, person, err := inspect(ctx, path); {
	case err != nil:
		return fmt.Errorf("open %s: %w", path, err)
	case !tables || hadPerson && !person:
		return &Unusable{path + " is missing or empty, beside the files of an installation that has run",
			"Put it back, or restore a backup with 'switchboard admin restore FILE'. To start anew, move all that is in the folder away."}
	}
	return nil
}

// isVoid reports whether a file is missing or empty. It must not be opened then, since
// SQLite would delete the log beside it.
func isVoid(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
}

// inspect reports whether a database file has our tables, and a person in them.
func inspect(ctx context.Context, path string) (tables, person bool, err error) {
	if isVoid(path) {
		return false, false, nil
	}
	r, err := db.ReadSQLite(path)
	if err != nil {
		return false, false, err
	}
	defer r.Close()
	switch format, err := r.Format(ctx); {
	case errors.Is(err, db.ErrNewer): // it may have other tables, and has a refusal of its own
		return true, true, nil
	case err != nil || format == 0:
		return false, false, err
	}
	person, err = db.Value[bool](ctx, r, `SELECT EXISTS (SELECT 1 FROM owners)`)
	return true, person, err
}

// MustExist is Usable for commands to which a new data folder would give a wrong answer too.
func MustExist(ctx context.Context, c config.Config) error {
	if err := Usable(ctx, c); err != nil || c.DatabaseURL != "" {
		return err
	}
	if _, err := os.Stat(filepath.Join(c.DataDir, databaseFile)); err != nil {
		return fmt.Errorf("%w; name the server's folder with --data-dir, or set SWITCHBOARD_DATABASE_URL", err)
	}
	return nil
}
