package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// asideSuffix names the folder that holds what SetAside has taken out.
const asideSuffix = ".aside"

// SetAside takes the named entries out of the folder, until PutBack.
func (f *Folder) SetAside(names []string) error {
	f.PutBack() // a worker that was killed may have left some
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(f.Path, name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		err := os.MkdirAll(f.Path+asideSuffix, 0o700)
		if err == nil {
			err = os.Rename(filepath.Join(f.Path, name), filepath.Join(f.Path+asideSuffix, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// PutBack undoes SetAside. Whatever has taken an entry's place since then stays.
func (f *Folder) PutBack() {
	entries, _ := os.ReadDir(f.Path + asideSuffix) // as a rule there is none
	for _, entry := range entries {
		if _, err := os.Lstat(filepath.Join(f.Path, entry.Name())); err != nil {
			_ = os.Rename(filepath.Join(f.Path+asideSuffix, entry.Name()), filepath.Join(f.Path, entry.Name()))
		}
	}
	_ = os.RemoveAll(f.Path + asideSuffix)
}
