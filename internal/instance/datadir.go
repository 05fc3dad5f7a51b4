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

// writeFile replaces a private file in one step, and returns once it is on disk.
func writeFile(dir, name, line string) error {
	file, err := os.CreateTemp(dir, name+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(line + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), filepath.Join(dir, name)); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	_ = folder.Sync() // Windows has no such call, and does not need it
	return folder.Close()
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
