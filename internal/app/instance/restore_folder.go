package instance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/backup"
	"github.com/switchboard/switchboard/internal/platform/db"
)

// restoreFolder builds the database under another name and gives it its own
// last. If it ends in between, Open refuses to start an empty one in its place.
func (o Operator) restoreFolder(ctx context.Context, h backup.Header, key Key, replace bool, done *Restored) error {
	dir := o.Config.DataDir
	vacate, err := Occupy(o.Config)
	if err != nil {
		return err
	}
	defer vacate()
	if err := o.mayReplace(ctx, replace); err != nil {
		return err
	}
	staged := filepath.Join(dir, stagedFile)
	if err := o.stage(ctx, staged, h.Snapshot); err != nil {
		return err
	}
	// A key from the variable is not written down, as it is not by a server.
	keep := key.fits(h.KeyCheck) && key.From != KeyVariable
	if done.SetAside, err = o.setAside(h.KeyCheck); err != nil {
		return err
	}
	if keep {
		if err := writeFile(dir, secretKeyFile, key.text); err != nil {
			return err
		}
		done.KeyFrom = filepath.Join(dir, secretKeyFile)
	}
	if err := move(staged, filepath.Join(dir, databaseFile)); err != nil {
		return err
	}
	if done.NewKeyFor, err = o.admitCLI(context.WithoutCancel(ctx)); err != nil {
		o.Note("The CLI has no API key (" + err.Error() + "). Make one with: switchboard admin key add NAME")
	}
	return nil
}

// mayReplace passes a folder with no database, or one that holds only the first
// person, as after a package has started its service. replace passes any that
// is not from a newer release, also one that is too damaged to read.
func (o Operator) mayReplace(ctx context.Context, replace bool) error {
	path := filepath.Join(o.Config.DataDir, databaseFile)
	if isVoid(path) {
		return nil
	}
	w, err := db.WholeSQLite(ctx, path)
	if err == nil {
		defer w.Close()
		err = w.Read(ctx, func(_ db.Querier, s db.Snapshot) error {
			several := slices.ContainsFunc(s.Tables, func(t db.Table) bool { return t.Name == "owners" && t.Rows > 1 })
			if several || inUse(s.Tables, "owners", "api_keys", "sign_in_links", "sessions").Rows > 0 {
				return fmt.Errorf("%s holds data", o.Config.DataDir)
			}
			return nil
		})
	}
	switch {
	case errors.Is(err, db.ErrNewer):
		return fmt.Errorf("%w, or restore into another --data-dir", err)
	case err == nil || replace || errors.Is(err, db.ErrBlank):
		return nil
	}
	return fmt.Errorf("%w; add --replace to set that database aside, or restore into another --data-dir", err)
}

func (o Operator) stage(ctx context.Context, path string, s db.Snapshot) error {
	// An earlier restore may have left the file. It is then emptied, and stays as the sign of that.
	unfinished := exists(filepath.Split(path))
	empty := func() error { return errors.Join(os.RemoveAll(path+"-journal"), os.WriteFile(path, nil, 0o600)) }
	if err := empty(); err != nil {
		return err
	}
	matchOwner(path)
	w, err := db.WholeSQLite(ctx, path)
	if err == nil {
		err = o.load(ctx, w, s, nil)
		w.Close()
	}
	if err != nil && empty() == nil && !unfinished {
		_ = os.Remove(path)
	}
	return err
}

// setAside moves what a restore replaces into a folder that a server could run
// on, and returns that, or "" if there was nothing. It deletes nothing.
func (o Operator) setAside(check []byte) (aside string, err error) {
	dir := o.Config.DataDir
	present := func(names ...string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !exists(dir, name) })
	}
	moved := present(databaseFile, databaseFile+"-wal", databaseFile+"-shm", databaseFile+"-journal", nextKeyFile, copiedFile)
	if key, _ := readKey(dir, secretKeyFile); len(moved) == 0 && (key.fits(check) || !exists(dir, secretKeyFile)) {
		return "", nil
	}
	aside = filepath.Join(dir, dated(dir, "replaced-", o.Clock.Now(), ""))
	if err := os.Mkdir(aside, 0o700); err != nil {
		return "", err
	}
	matchOwner(aside)
	for _, name := range present(secretKeyFile, apiKeyFile) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		if err := writeFile(aside, name, strings.TrimSpace(string(data))); err != nil {
			return "", err
		}
	}
	for _, name := range moved {
		if err := move(filepath.Join(dir, name), filepath.Join(aside, name)); err != nil {
			return "", err
		}
	}
	return aside, nil
}

// admitCLI keeps the promise that the CLI works beside a data folder. Unless its
// API key is good, it gives one to the earliest person, and returns their name.
func (o Operator) admitCLI(ctx context.Context) (name string, err error) {
	d, err := openFolder(ctx, o.Config, o.Clock)
	if err != nil {
		return "", err
	}
	defer d.Close()
	owners := &owner.Owners{DB: d, Clock: o.Clock}
	_, apiKey := Local(o.Config.DataDir)
	if _, err := owners.Authenticate(ctx, apiKey); err == nil {
		return "", nil
	}
	people, err := owners.All(ctx)
	if err != nil {
		return "", err
	}
	people = slices.DeleteFunc(people, func(p owner.Owner) bool { return p.Disabled })
	if len(people) == 0 {
		return "", errors.New("everybody is disabled")
	}
	first := slices.MinFunc(people, func(a, b owner.Owner) int { return a.CreatedAt.Compare(b.CreatedAt) })
	key, err := owners.CreateKey(ctx, first.ID, owner.CreateKeyInput{Name: "from a restore"})
	if err != nil {
		return "", err
	}
	return first.Name, writeFile(o.Config.DataDir, apiKeyFile, key.APIKey)
}
