package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// allowTheRest hides paths with Landlock, which can only allow: it allows all
// that stands beside them, at each level. Listing stays free, since a right to
// list the home folder would cover everything beneath it anyway.
func (p Plan) allowTheRest() error {
	// Before version 3 a command could truncate any file.
	config := landlock.Config{HandledAccessFS: landlock.V3.HandledAccessFS &^ ll.AccessFSReadDir}
	folders, files := p.rest()
	ruleset, flags, err := config.NewRulesetFD(
		landlock.RWDirs(folders...).WithRefer().IgnoreIfMissing(),
		landlock.RWFiles(files...).IgnoreIfMissing())
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	return ll.LandlockRestrictSelf(ruleset, flags)
}

func (p Plan) rest() (folders, files []string) {
	above := p.above()
	if len(above) == 0 {
		return []string{"/"}, nil
	}
	for _, level := range above {
		entries, _ := os.ReadDir(level) // what can't be listed is not allowed
		for _, entry := range entries {
			path := filepath.Join(level, entry.Name())
			switch {
			case slices.Contains(above, path), slices.Contains(p.Hidden, path):
			case entry.Type()&fs.ModeSymlink != 0: // a rule for a link would allow its target
			case entry.IsDir():
				folders = append(folders, path)
			default:
				files = append(files, path)
			}
		}
	}
	return folders, files
}
