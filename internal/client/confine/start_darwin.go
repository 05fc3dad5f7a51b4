package confine

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"syscall"
)

const sandboxExec = "/usr/bin/sandbox-exec"

var mechanisms = []Mechanism{SandboxExec}

// Prepare has nothing to do here.
func (Mechanism) Prepare(*syscall.SysProcAttr) {}

// Try reports whether the plan can be carried out.
func (p Plan) Try() error {
	if out, err := exec.Command(sandboxExec, append(p.arguments(), "/usr/bin/true")...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(out))
	}
	return nil
}

// Start starts the command through sandbox-exec, which becomes the command.
func (p Plan) Start(cmd *exec.Cmd, _ string) error {
	if p.Mechanism == SandboxExec {
		cmd.Path, cmd.Args = sandboxExec, slices.Concat([]string{sandboxExec}, p.arguments(), []string{cmd.Path}, cmd.Args[1:])
	}
	return cmd.Start()
}

// arguments passes the paths as parameters, so that none is read as a rule.
func (p Plan) arguments() (args []string) {
	profile := `(version 1) (allow default)
		(deny process-info* mach-priv-task-port)
		(allow process-info* mach-priv-task-port (target same-sandbox))`
	deny := func(operations, filter, path string) {
		name := fmt.Sprint("PATH", len(args))
		args = append(args, "-D", name+"="+path)
		profile += fmt.Sprintf("\n(deny %s (%s (param %q)))", operations, filter, name)
	}
	for _, path := range p.Hidden {
		deny("file-read* file-write* file-link", "subpath", path)
	}
	for _, folder := range p.above() {
		deny("file-write-unlink", "literal", folder) // the rules go by name, so no parent may be renamed
	}
	return append(args, "-p", profile)
}
