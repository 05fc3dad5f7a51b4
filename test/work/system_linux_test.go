package work_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/switchboard/switchboard/test/testbed/program"
)

// refusal makes a system call fail: always, or if its first argument has one of flags.
type refusal struct {
	call, flags uint32
	err         syscall.Errno
}

var (
	// noNamespaces is what a container does.
	noNamespaces = []refusal{{unix.SYS_CLONE, unix.CLONE_NEWUSER, unix.EPERM}, {unix.SYS_UNSHARE, unix.CLONE_NEWUSER, unix.EPERM}, {unix.SYS_CLONE3, 0, unix.ENOSYS}}
	// noMounts is what Ubuntu does: it grants a user namespace, but no power in it.
	noMounts   = []refusal{{unix.SYS_MOUNT, 0, unix.EACCES}}
	noLandlock = []refusal{{unix.SYS_LANDLOCK_CREATE_RULESET, 0, unix.ENOSYS}}
)

// refuse applies to the programs that this test starts from now on. The filter
// is on the test's own thread, which ends with it.
func refuse(refusals ...refusal) {
	const (
		load, answer   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_RET | unix.BPF_K
		call, argument = 0, 16
	)
	runtime.LockOSThread()
	program.Check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	for _, r := range refusals {
		flagged := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: r.flags, Jf: 1}
		if r.flags == 0 {
			flagged.Jf = 0
		}
		steps := []unix.SockFilter{
			{Code: load, K: call}, {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: r.call, Jf: 3},
			{Code: load, K: argument}, flagged,
			{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(r.err)}, {Code: answer, K: unix.SECCOMP_RET_ALLOW},
		}
		filter := unix.SockFprog{Len: uint16(len(steps)), Filter: &steps[0]}
		if _, _, err := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&filter))); err != 0 {
			panic(err)
		}
	}
}

func lacks(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("this machine lacks " + what)
	}
	t.Skip("this machine lacks " + what)
}

func needNamespaces(t *testing.T, uid int) {
	t.Helper()
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "true")
	if cmd.SysProcAttr = as(uid); cmd.Run() != nil {
		lacks(t, "user namespaces")
	}
}

func needLandlock(t *testing.T) {
	t.Helper()
	if version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); int(version) < 3 {
		lacks(t, "Landlock 3")
	}
}

func as(uid int) *syscall.SysProcAttr {
	if uid == os.Getuid() {
		return &syscall.SysProcAttr{}
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
}

// ordinaryUser needs no account.
func ordinaryUser() int {
	if os.Getuid() == 0 {
		return 54321
	}
	return os.Getuid()
}

// eachSystem runs test with each mechanism, as an ordinary user and, if the tests run as root, as root.
func eachSystem(t *testing.T, test func(t *testing.T, h *home)) {
	t.Parallel()
	users := map[string]int{"user": ordinaryUser()}
	if os.Getuid() == 0 {
		users["root"] = 0
	}
	for name, refusals := range map[string][]refusal{"namespaces": nil, "no namespaces": noNamespaces, "no mounts": noMounts} {
		for who, uid := range users {
			t.Run(name+"/"+who, func(t *testing.T) {
				t.Parallel()
				mechanism := "landlock"
				if refusals == nil {
					mechanism = "namespaces"
					needNamespaces(t, uid)
				} else {
					needLandlock(t)
				}
				h := newHome(t, uid)
				h.mechanism = mechanism
				refuse(refusals...)
				test(t, h)
			})
		}
	}
}

// home is a user who runs the built server with no settings, and has a folder to work in.
type home struct {
	*rig
	uid             int
	mechanism, data string
	server          *process
	vended          gjson.Result
}

const serversSecret = "only-in-the-servers-environment-0123456789"

func newHome(t *testing.T, uid int) *home {
	h := &home{rig: &rig{t: t, dir: program.DaemonDir(t)}, uid: uid}
	program.Check(os.Chown(h.dir, uid, -1))
	h.data = h.path(".local/share/switchboard")
	h.env = []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "HOME=" + h.dir}
	h.sh("mkdir project")
	plain := slices.Clone(h.env)
	h.set("SWITCHBOARD_METRICS_TOKEN=" + serversSecret)
	h.server = h.launch(as(uid), "serve", "--addr", "127.0.0.1:0")
	h.server.Ready()
	h.env = plain
	h.vended = gjson.Parse(h.sh("switchboard endpoint vend demo --json"))
	return h
}

// sh runs a script as the user, outside any worker.
func (h *home) sh(script string) string {
	h.t.Helper()
	return h.start(exec.Command("sh", "-ec", script), as(h.uid)).exits(0).Output()
}

func (h *home) push() { h.sh("switchboard todo add --endpoint demo job") }

func (h *home) useToken() {
	h.set("SWITCHBOARD_MCP_URL="+h.vended.Get("mcp_url").Str, "SWITCHBOARD_TOKEN="+h.vended.Get("token").Str)
}

func (h *home) work(script string, flags ...string) *process {
	return h.launch(as(h.uid), slices.Concat([]string{"work"}, flags, []string{"--", "sh", "-c", script})...)
}

// once runs script for one new todo, and returns the names that it gave to
// "can" with a command that then succeeded.
func (h *home) once(script string, flags ...string) (*process, []string) {
	h.t.Helper()
	h.push()
	const can = `can() { if (eval "$2") >/dev/null 2>&1; then echo "$1"; fi; }; `
	w := h.work(can+script, append(flags, "--drain")...).exits(0)
	w.says("msg=completed")
	return w, strings.Fields(w.Output())
}
