package instance

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// The files in the data folder.
const (
	databaseFile  = "switchboard.db"
	secretKeyFile = "secret.key"
	apiKeyFile    = "api.key"
	urlFile       = "url"
	lockFile      = "lock"
	// copiedFile marks a folder whose data has moved to PostgreSQL.
	copiedFile = "copied"
	// stagedFile is a database that is being restored.
	stagedFile = "restoring.db"
	// nextKeyFile is the key of a rotation, from just before its commit until just after.
	nextKeyFile = "secret.key.next"
)

// makeDataDir makes a new or empty folder private. One that holds other things
// is left as it is, since others may need it; our files are private anyway.
func makeDataDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) > 0 {
		return err
	}
	// A mounted volume may be ours to write to but not to change.
	if err := os.Chmod(dir, 0o700); !errors.Is(err, os.ErrPermission) {
		return err
	}
	return nil
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// Announce records where the CLI on this machine can reach the server.
func Announce(dataDir, url string) error { return writeFile(dataDir, urlFile, url) }

// Local returns the URL that the data folder's server last announced and the
// first person's API key. What it cannot read is empty.
func Local(dataDir string) (url, apiKey string) {
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(dataDir, name))
		return strings.TrimSpace(string(data))
	}
	return read(urlFile), read(apiKeyFile)
}

// APIKeyPath is the file that holds the first person's API key.
func APIKeyPath(dataDir string) string { return filepath.Join(dataDir, apiKeyFile) }
