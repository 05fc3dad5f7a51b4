package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// asideSuffix names the folder that holds what SetAside has taken out.
const asideSuffix = ".aside"

// SetAside takes the named entries out of the folder, until PutBack. The worker can reach what
// is hidden from a run, so it moves no other name, and follows no link out of the workspaces.
func (f *Folder) SetAside(names []string) error {
	f.aside = names
	f.PutBack() // a worker that was killed may have left some
	return f.eachAside(func(root *os.Root, home, away string) error {
		if _, err := root.Lstat(home); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.Join(root.MkdirAll(filepath.Dir(away), 0o700), root.Rename(home, away))
	})
}

// PutBack undoes SetAside. Whatever has taken an entry's place since then stays.
func (f *Folder) PutBack() {
	_ = f.eachAside(func(root *os.Root, home, away string) error { // as a rule there is nothing to move
		if _, err := root.Lstat(home); err == nil {
			return root.RemoveAll(away)
		}
		return root.Rename(away, home)
	})
	_ = os.Remove(f.Path + asideSuffix) // what could not be moved waits there for the next run
}

func (f *Folder) eachAside(move func(root *os.Root, home, away string) error) error {
	root, err := os.OpenRoot(filepath.Dir(f.Path))
	if err != nil {
		return err
	}
	defer root.Close()
	folder := filepath.Base(f.Path)
	for _, name := range f.aside {
		err = errors.Join(err, move(root, filepath.Join(folder, name), filepath.Join(folder+asideSuffix, name)))
	}
	return err
}
