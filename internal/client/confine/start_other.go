//go:build !linux && !darwin

package confine

import (
	"os/exec"
	"syscall"
)

var mechanisms []Mechanism

// Prepare has nothing to do here.
func (Mechanism) Prepare(*syscall.SysProcAttr) {}

// Try has nothing to try here.
func (Plan) Try() error { return nil }

// Start starts the command as it is.
func (Plan) Start(cmd *exec.Cmd, _ string) error { return cmd.Start() }
