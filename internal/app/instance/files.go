package instance

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"
)

// writeFile replaces a file of the data folder with one line.
func writeFile(dir, name, line string) error {
	path := filepath.Join(dir, name)
	return placeFile(path, func(file *os.File) (string, error) {
		matchOwner(file.Name())
		_, err := io.WriteString(file, line+"\n")
		return path, err
	})
}

// placeFile makes a private file in one step, and returns once it is on disk.
// fill returns the file's final path, which is path or another in the same folder.
func placeFile(path string, fill func(*os.File) (final string, _ error)) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return &os.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)}
	}
	defer func() { _ = os.Remove(file.Name()) }()
	path, err = fill(file)
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return move(file.Name(), path)
}

// move renames a file, and returns once its new name is on disk.
func move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	_ = folder.Sync() // Windows has no such call, and does not need it
	return folder.Close()
}

// dated returns a name with the time in it that nothing in dir has.
func dated(dir, prefix string, at time.Time, suffix string) string {
	for ; ; at = at.Add(time.Second) {
		if name := prefix + at.UTC().Format("20060102T150405Z") + suffix; !exists(dir, name) {
			return name
		}
	}
}
