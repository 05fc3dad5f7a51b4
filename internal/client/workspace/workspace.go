// Package workspace gives each subject a folder that outlasts its runs, and
// keeps a note beside it that no run can read or forge.
package workspace

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	// keptFor is how long a folder stays after its last run.
	keptFor = 14 * 24 * time.Hour
	// noteSuffix names the file beside each folder. Its time is the folder's last use.
	noteSuffix = ".note"
)

var (
	// ours matches the names that Open gives, so that Prune leaves all else alone.
	ours      = regexp.MustCompile(`^[a-z0-9-]*-[0-9a-f]{24}$`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// Folders is the workspaces in one folder. Several workers may share it.
type Folders struct {
	// Dir is absolute, with no symbolic link on the way.
	Dir string

	notes sealer
}

// New makes dir if it is missing. credential is a secret of the worker's that no run sees.
func New(dir, credential string) (*Folders, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil { // it is better to learn now that nothing can be made there
		var trial string
		if trial, err = os.MkdirTemp(dir, "trial"); err == nil {
			err = os.Remove(trial)
		}
	}
	return &Folders{Dir: dir, notes: newSealer(credential)}, err
}

// Folder is one run's working folder.
type Folder struct {
	Path string

	notes sealer
	fresh bool
	// aside is the names that SetAside was given.
	aside []string
}

// Open returns the folder for a claim's subject_key, or a fresh one if there is none.
// label is only for a person who looks in Dir.
func (f *Folders) Open(label, key string) (*Folder, error) {
	folder := &Folder{notes: f.notes, fresh: key == ""}
	if folder.fresh {
		random := make([]byte, 12)
		_, _ = rand.Read(random) // it never fails
		key = hex.EncodeToString(random)
	}
	label = notInName.ReplaceAllString(text.LowerASCII(label), "-")
	name := cmp.Or(strings.Trim(label[:min(len(label), 40)], "-"), "subject") + "-" + key
	if !ours.MatchString(name) {
		return nil, errors.New("the server gave a subject_key that is none")
	}
	folder.Path = filepath.Join(f.Dir, name)
	// A run may have left a link in a folder's place, which would lead the next one out of Dir.
	if info, err := os.Lstat(folder.Path); err == nil && !info.IsDir() {
		if err := os.Remove(folder.Path); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(folder.Path, 0o700); err != nil {
		return nil, err
	}
	return folder, folder.SetNote(folder.Note())
}

// Close notes the folder's last use. A fresh one that was left empty goes at once.
func (f *Folder) Close() {
	if f.fresh && os.Remove(f.Path) == nil {
		_ = os.Remove(f.Path + noteSuffix) // or else Prune does
		return
	}
	_ = f.SetNote(f.Note()) // at worst the folder goes a run's length sooner
}

// Prune removes the folders that no run has used for two weeks.
func (f *Folders) Prune(now time.Time) error {
	entries, err := os.ReadDir(f.Dir)
	for _, entry := range entries {
		name, isNote := strings.CutSuffix(entry.Name(), noteSuffix)
		info, gone := entry.Info()
		if !isNote || !ours.MatchString(name) || gone != nil || now.Sub(info.ModTime()) < keptFor {
			continue
		}
		// Removing a checkout takes a while, and a run that starts meanwhile must get a new folder.
		path, old := filepath.Join(f.Dir, name), filepath.Join(f.Dir, "old-"+name[len(name)-24:])
		if os.Rename(path+noteSuffix, old+noteSuffix) == nil {
			_ = os.Rename(path, old) // the folder may be gone already
			err = errors.Join(err, os.RemoveAll(path+asideSuffix), removeAll(old))
		}
	}
	return err
}

// removeAll also copes with folders that are read-only, as those of Go's module cache are.
func removeAll(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		_ = filepath.WalkDir(path, func(inner string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(inner, 0o700) // RemoveAll says what is left
			}
			return nil
		})
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.RemoveAll(path + noteSuffix)
}
