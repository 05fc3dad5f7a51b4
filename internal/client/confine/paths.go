package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// hidden returns every path that leads to one of the places now.
func (c *Confiner) hidden() []string {
	var paths []string
	names := slices.Concat(c.places.Named, []string{c.places.Default}, c.places.Others, whereNow(c.opened))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		at, named := locate(name), slices.Contains(c.places.Named, name)
		switch {
		case !at.missing:
			if reachable(at.path) {
				paths = append(paths, at.path)
			}
		case !named && name != c.places.Default:
		case c.Mechanism == Namespaces:
			// Only what exists can be covered. A folder of ours in another user's home would be in their way.
			if owned(at.nearest) && os.MkdirAll(at.path, 0o700) == nil {
				paths = append(paths, at.path)
			}
		case c.Mechanism == SandboxExec, c.Mechanism == Landlock && named:
			// With Landlock the default folder would cost the command new files in
			// its home, on every machine that has no server.
			paths = append(paths, at.path)
		}
	}
	paths = append(paths, linkedFiles(paths)...)
	return outermost(append(paths, aliases(paths)...))
}

// linkedFiles returns the files that links in the folders lead to, such as a key
// or a database on another disk. SQLite keeps its log beside the real file.
func linkedFiles(folders []string) (files []string) {
	for _, folder := range folders {
		for _, entry := range entriesOf(folder, isLink) {
			target, err := filepath.EvalSymlinks(entry)
			if err != nil {
				continue
			}
			for _, path := range []string{target, target + "-wal", target + "-shm"} {
				if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && reachable(path) {
					files = append(files, path)
				}
			}
		}
	}
	return files
}

// location is where a name leads, with no symbolic link on the way.
type location struct {
	path    string
	missing bool
	// nearest is the closest folder above a missing path.
	nearest string
}

// locate stops at a folder that it may not enter, and gives that folder: a
// command may have taken the permission away, for the next one to give back.
func locate(name string) location {
	path, err := filepath.EvalSymlinks(name)
	if err == nil || name == filepath.Dir(name) {
		return location{path: path, missing: err != nil, nearest: path}
	}
	above := locate(filepath.Dir(name))
	path = filepath.Join(above.path, filepath.Base(name))
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrPermission) {
		return above
	}
	_, unreachable := os.Stat(path)
	if target, err := os.Readlink(path); err == nil && errors.Is(unreachable, fs.ErrPermission) {
		if !filepath.IsAbs(target) {
			target = filepath.Join(above.path, target)
		}
		return locate(target)
	}
	return location{path: path, missing: true, nearest: above.nearest}
}

func isEmptyFolder(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

// inside reports whether path is folder, or lies beneath it.
func inside(path, folder string) bool {
	const separator = string(filepath.Separator)
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, separator)+separator)
}

func outermost(paths []string) (kept []string) {
	slices.Sort(paths)
	for _, path := range paths {
		if !slices.ContainsFunc(kept, func(folder string) bool { return inside(path, folder) }) {
			kept = append(kept, path)
		}
	}
	return kept
}
