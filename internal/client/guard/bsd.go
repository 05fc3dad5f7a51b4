//go:build unix && !linux

package guard

import (
	"os"
	"syscall"
)

// HideSecrets does nothing here: a user's processes can read each other's environment.
func HideSecrets() {}

func executable() (string, error) { return os.Executable() }

// Here every process sees the same mounts.
type mountWatch struct{}

func watchMounts() mountWatch    { return mountWatch{} }
func (mountWatch) changed() bool { return false }
func (mountWatch) close()        {}

// Here a process that leaves the command's group is out of reach.
func adopt(*syscall.SysProcAttr) {}
func strays(int) []int           { return nil }
