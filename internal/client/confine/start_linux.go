package confine

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Namespaces come first, since they cost a command no new files in its home.
var mechanisms = []Mechanism{Namespaces, Landlock}

// Prepare adds what the helper process needs to its attributes.
func (m Mechanism) Prepare(helper *syscall.SysProcAttr) {
	if m == Namespaces {
		inNamespaces(helper)
	}
}

// Try reports whether the plan can be carried out. It is for a helper that then exits.
func (p Plan) Try() error { return p.confined(func() error { return nil }) }

// Start starts the command confined, once for each helper. scratch is a folder
// of the command's own, for when the plan shuts it out of the temporary folder.
func (p Plan) Start(cmd *exec.Cmd, scratch string) error {
	if p.Mechanism == Landlock && slices.Contains(p.above(), locate(os.TempDir()).path) {
		cmd.Env = append(cmd.Env, "TMPDIR="+scratch)
	}
	return p.confined(cmd.Start)
}

// confined calls start on a confined thread, whose children inherit that. The
// helper's other threads stay free to clean up after the command.
func (p Plan) confined(start func() error) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := p.confineThread()
		if err == nil {
			err = start()
		}
		started <- err
		select {} // a command's Pdeathsig comes when the thread that started it ends
	}()
	return <-started
}

func (p Plan) confineThread() error {
	if len(p.Hidden) > 0 {
		p.Hidden = slices.Concat(p.Hidden, disks())
	}
	var hide func() error
	switch p.Mechanism {
	case Namespaces:
		hide = p.cover
	case Landlock:
		hide = p.allowTheRest
	default:
		return nil
	}
	// Otherwise the command could take over the helper's free threads.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("hide the helper's memory: %w", err)
	}
	// Otherwise root would get its capabilities back with the next program.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	if err := hide(); err != nil {
		return err
	}
	return dropCapabilities()
}

// escapes are the capabilities that undo a mount, open a file without its
// path, or read the memory of the kernel or of another process.
var escapes = []int{
	unix.CAP_SYS_ADMIN, unix.CAP_DAC_READ_SEARCH, unix.CAP_MKNOD, unix.CAP_SYS_RAWIO, unix.CAP_SYS_MODULE,
	unix.CAP_SYS_BOOT, unix.CAP_SYS_PTRACE, unix.CAP_PERFMON, unix.CAP_BPF, unix.CAP_CHECKPOINT_RESTORE,
}

func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return fmt.Errorf("read capabilities: %w", err)
	}
	for _, capability := range escapes {
		set, bit := &sets[capability/32], uint32(1)<<(capability%32)
		set.Effective &^= bit
		set.Permitted &^= bit
		set.Inheritable &^= bit
	}
	if err := unix.Capset(&header, &sets[0]); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}
