package confine

import (
	"io/fs"
	"os"
	"path/filepath"
)

// KeepModes notes the modes of the hidden paths and of what is directly in them.
// Landlock has no rule against chmod, so call restore once the command has ended.
func (p Plan) KeepModes() (restore func()) {
	if p.Mechanism != Landlock {
		return func() {}
	}
	var paths []string
	before := map[string]fs.FileMode{}
	for _, hidden := range p.Hidden {
		for _, path := range append([]string{hidden}, entriesOf(hidden, func(kind fs.FileMode) bool { return !isLink(kind) })...) {
			if info, err := os.Lstat(path); err == nil && !isLink(info.Mode()) {
				paths, before[path] = append(paths, path), info.Mode()
			}
		}
	}
	return func() {
		for _, path := range paths {
			info, err := os.Lstat(path)
			if err != nil {
				continue
			}
			// The owner only gains rights and others only lose them. So a command
			// that began while another had changed a mode can't bring that change back.
			const owners, others = 0o700, 0o077
			mode := info.Mode()&^(others&^before[path]) | before[path]&owners
			if mode != info.Mode() {
				_ = os.Chmod(path, mode) // what we can't change, the command could not either
			}
		}
	}
}

func isLink(kind fs.FileMode) bool { return kind&fs.ModeSymlink != 0 }

// entriesOf returns the paths directly in a folder that it lists as of a wanted kind, and none for anything else.
func entriesOf(folder string, wanted func(kind fs.FileMode) bool) (paths []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if wanted(entry.Type()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}
