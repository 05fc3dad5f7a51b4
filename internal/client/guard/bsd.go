//go:build unix && !linux

package guard

import (
	"os"
	"syscall"
)

// HideSecrets does nothing here: a user's processes can read each other's environment.
func HideSecrets() {}

func executable() (string, error) { return os.Executable() }

// Here a process that leaves the command's group is out of reach.
func adopt(*syscall.SysProcAttr) {}
func strays(int) []int           { return nil }
