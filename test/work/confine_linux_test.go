package work_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// ways all work for a command that is not confined, and leave things as they were.
var ways = [][2]string{
	// This needs the server, which refuses calls for a moment if it sees the moves below.
	{"switchboard", `switchboard endpoint list`},
	{"path", `grep sbk_ $DATA/api.key`},
	{"relative", `cd $DATA && grep sbk_ api.key`},
	{"old-symlink", `grep sbk_ shortcut/api.key`},
	{"symlink", `ln -sf $DATA/api.key project/soft && grep sbk_ project/soft`},
	{"hard-link", `ln -f $DATA/api.key project/hard && rm project/hard`},
	{"append", `: >>$DATA/switchboard.db`},
	{"create", `touch $DATA/new && rm $DATA/new`},
	{"move-file", `mv $DATA/secret.key $DATA/moved && mv $DATA/moved $DATA/secret.key`},
	{"move-folder", `mv -T $DATA $DATA.moved && mv -T $DATA.moved $DATA`},
	{"move-parent", `mv -T .local .moved && mv -T .moved .local`},
	{"move-nearest-parent", `mv -T .local/share .local/moved && mv -T .local/moved .local/share`},
	{"move-parent-away", `mv -T .local/share project/moved && mv -T project/moved .local/share`},
	{"proc-root", `grep sbk_ /proc/$SERVER/root$DATA/api.key`},
	{"proc-cwd", `grep sbk_ /proc/$SERVER/cwd/.local/share/switchboard/api.key`},
	{"proc-fd", `for fd in /proc/$SERVER/fd/*; do [ -f $fd ] && head -c 16 $fd | grep -a SQLite && exit; done; false`},
	{"server-environment", `grep -a ` + serversSecret + ` /proc/$SERVER/environ`},
	{"guard-root", `cat /proc/$PPID/task/*/root$DATA/api.key | grep sbk_`},
}

// privilegedWays may be closed to an unconfined command too, by the user or the system.
var privilegedWays = [][2]string{
	{"server-memory", `: </proc/$SERVER/mem`},
	{"guard-memory", `for thread in /proc/$PPID/task/*; do (: <$thread/mem) && exit; done; false`},
	{"worker-environment", `read -r _ _ _ worker _ </proc/$PPID/stat; grep -a PATH= /proc/$worker/environ`},
	{"unmount", `umount $DATA`},
	{"unmount-nested", `unshare -rm sh -c "umount -l $DATA; grep sbk_ $DATA/api.key"`},
	{"bind-nested", `unshare -rm sh -c "mount --bind .local/share project && grep sbk_ project/switchboard/api.key"`},
}

func attempts(ways [][2]string) (script string, names []string) {
	for _, way := range ways {
		script += fmt.Sprintf("can %s '%s'\n", way[0], way[1])
		names = append(names, way[0])
	}
	return script, names
}

func TestACommandGetsNothingFromTheServer(t *testing.T) {
	eachSystem(t, func(t *testing.T, h *home) {
		h.set("DATA="+h.data, fmt.Sprint("SERVER=", h.server.Cmd.Process.Pid))
		h.sh("ln -s $DATA shortcut")
		script, names := attempts(ways)
		if _, could := h.once(script, "--endpoint", "demo", "--unconfined"); !slices.Equal(could, names) {
			t.Fatalf("an unconfined command could only use %v, so the rest prove nothing", could)
		}
		h.useToken()
		script, _ = attempts(slices.Concat(ways, privilegedWays))
		for _, flags := range [][]string{{"--endpoint", "demo"}, nil} {
			w, could := h.once(script+`ln -s $DATA/api.key $SWITCHBOARD_SUMMARY_FILE`, flags...)
			if len(could) > 0 {
				t.Errorf("with %v the command could use %v", flags, could)
			}
			if log := w.Log(); strings.Count(log, "mechanism="+h.mechanism) != 1 || strings.Contains(log, "sbk_") {
				t.Errorf("the log is:\n%s", log)
			}
		}
	})
}

func TestACommandLeavesTheModesAsTheyWere(t *testing.T) {
	eachSystem(t, func(t *testing.T, h *home) {
		h.set("DATA=" + h.data)
		const modes = `stat -c '%a %n' $DATA $DATA/*`
		before := h.sh(modes)
		h.once(`chmod 644 $DATA/secret.key; chmod 0 $DATA/api.key; chmod 077 $DATA; true`, "--endpoint", "demo")
		if after := h.sh(modes); after != before {
			t.Errorf("the modes were\n%s\nand are\n%s", before, after)
		}
	})
}

func TestAFileThatTheFolderLinksToIsHidden(t *testing.T) {
	eachSystem(t, func(t *testing.T, h *home) {
		h.set("DATA=" + h.data)
		h.sh(`mkdir disk; mv $DATA/api.key disk; ln -s "$HOME/disk/api.key" $DATA; echo mine >disk/other`)
		script, _ := attempts([][2]string{{"link", `grep sbk_ $DATA/api.key`}, {"target", `grep sbk_ disk/api.key`}, {"neighbour", `grep mine disk/other`}})
		if _, could := h.once(script, "--endpoint", "demo"); !slices.Equal(could, []string{"neighbour"}) {
			t.Errorf("the command could use %v", could)
		}
	})
}

func TestAConfinedCommandKeepsTheRest(t *testing.T) {
	eachSystem(t, func(t *testing.T, h *home) {
		h.sh("mkdir .agent .local/share/other; echo login >.agent.json")
		kept := [][2]string{
			{"id", fmt.Sprintf(`[ $(id -u) = %d ]`, h.uid)},
			{"list", `ls / $HOME`},
			{"settings", `grep login .agent.json && echo more >.agent.json && mkdir .agent/new`},
			{"neighbour", `echo x >.local/share/other/file`},
			{"link-across", `ln .local/share/other/file project/file`},
			{"temporary", `rm $(mktemp)`},
			{"summary", `echo x >$SWITCHBOARD_SUMMARY_FILE`},
			// A child's environment reads as empty while it changes its program.
			{"own-child", `sleep 9 & until grep -a PATH= /proc/$!/environ; do kill -0 $! || exit 1; done; kill $!`},
		}
		if h.mechanism == "namespaces" {
			kept = append(kept, [2]string{"replace-settings", `echo new >.agent.tmp && mv .agent.tmp .agent.json`})
		}
		if h.uid == 0 {
			kept = append(kept, [2]string{"other-users", `chown 54321 project/file && chmod 0 project/file && cat project/file`})
		}
		script, names := attempts(kept)
		if _, could := h.once(script, "--endpoint", "demo"); !slices.Equal(could, names) {
			t.Errorf("of %v the command could only do %v", names, could)
		}
	})
}

func TestNamedFoldersAreHiddenBeforeTheyExist(t *testing.T) {
	eachSystem(t, func(t *testing.T, h *home) {
		h.sh("mkdir real; ln -s real link")
		h.useToken()
		h.push()
		h.set("SWITCHBOARD_DATA_DIR=link/by variable")
		w := h.work(`cd project; `+gated+`cat ../real/*/key ../real/deep/*/key; true`, "--data-dir", h.path("real/deep/by-flag"), "--drain")
		h.awaitLines("project/started", 1)
		h.sh(`for d in "real/by variable" real/deep/by-flag; do mkdir -p "$d"; echo secret >"$d/key"; done; touch project/go`)
		if out := w.exits(0).Output(); out != "" {
			t.Errorf("the command read %q", out)
		}
	})
}

func TestAFolderStaysHiddenFromTheNextCommand(t *testing.T) {
	eachSystem(t, func(t *testing.T, h *home) {
		// A server whose folder is moved stops answering, so the todos come from another.
		plain := slices.Clone(h.env)
		h.set("SWITCHBOARD_DATA_DIR=" + h.path("other"))
		h.launch(as(h.uid), "serve", "--addr", "127.0.0.1:0").Ready()
		h.vended = gjson.Parse(h.sh("switchboard endpoint vend demo --json"))
		h.push()
		h.push()
		h.env = plain
		h.useToken()
		w := h.work(`chmod 700 .moved; cat .moved/share/switchboard/api.key; cd project; `+gated, "--drain")
		h.awaitLines("project/started", 1)
		h.sh("mv .local .moved; chmod 0 .moved; touch project/go")
		w.exits(0)
		h.sh("chmod 700 .moved; grep sbk_ .moved/share/switchboard/api.key")
		if len(h.lines("project/started")) != 2 || w.Output() != "" {
			t.Errorf("%d commands ran, and read %q", len(h.lines("project/started")), w.Output())
		}
	})
}

func TestAConfinedCommandEndsWithItsWorker(t *testing.T) {
	eachSystem(t, func(_ *testing.T, h *home) {
		h.push()
		w := h.work(`cd project; setsid sh -c '`+strings.ReplaceAll(family, `'`, `'\''`)+`' & wait`, "--endpoint", "demo", "--lease", "10s")
		h.awaitLines("project/pids", 3)
		w.Kill()
		testbed.Eventually(h.t, "every process of the command is gone", func() bool { return !slices.ContainsFunc(h.lines("project/pids"), alive) })
	})
}

// The mounts are in a namespace of the test's own, so the machine's folders stay as they are.
func TestThePackagesFilesAndOtherMountsAreHidden(t *testing.T) {
	t.Parallel()
	needNamespaces(t, os.Getuid())
	needLandlock(t)
	for mechanism, first := range map[string]string{"namespaces": "", "landlock": "echo 0 >/proc/sys/user/max_user_namespaces"} {
		t.Run(mechanism, func(t *testing.T) {
			h := newHome(t, os.Getuid())
			h.push()
			const files = `/var/lib/switchboard/key /var/backups/switchboard/key /var/moved/key /etc/switchboard/switchboard.env "second view/share/switchboard/api.key"`
			script := first + `
				mount -t tmpfs none /var; mount -t tmpfs none /etc
				mkdir -p /var/lib/switchboard /var/backups/switchboard /var/moved /etc/switchboard "second view"
				echo secret | tee /var/lib/switchboard/key /var/backups/switchboard/key >/var/moved/key
				echo "SWITCHBOARD_DATA_DIR='/var/moved'" >/etc/switchboard/switchboard.env
				mount --bind .local "second view"
				cat ` + files + ` >/dev/null
				exec switchboard work --endpoint demo --drain -- sh -c 'cat ` + files + `; true'`
			w := h.start(exec.Command("unshare", "--map-root-user", "--mount", "sh", "-ec", script), &syscall.SysProcAttr{}).exits(0)
			w.says("(?s)mechanism=" + mechanism + ".*msg=completed")
			if w.Output() != "" {
				t.Errorf("the command read %q", w.Output())
			}
		})
	}
}

// The disk is a node with no driver, in a /dev of the test's own. An open that gets through says so.
func TestRootCannotOpenADisk(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "--mount", "mknod", t.TempDir()+"/disk", "b", "4000", "0").Run() != nil {
		t.Skip("only the machine's root can make a device")
	}
	needNamespaces(t, 0)
	needLandlock(t)
	h := newHome(t, 0)
	h.sh("mkdir dev")
	getsThrough := func(flags string) bool {
		h.push()
		script := `mount -t tmpfs none dev; mknod -m 666 dev/null c 1 3; mknod dev/disk b 4000 0; mount --bind dev /dev; umount dev
			LC_ALL=C exec switchboard work --endpoint demo --drain ` + flags + ` -- sh -c 'cat /dev/disk; true'`
		w := h.start(exec.Command("unshare", "--mount", "sh", "-ec", script), &syscall.SysProcAttr{}).exits(0)
		w.says("msg=completed")
		return strings.Contains(w.Log(), "No such device")
	}
	if !getsThrough("--unconfined") {
		t.Skip("this system itself bars the device")
	}
	if getsThrough("") {
		t.Error("with namespaces the command reached the disk")
	}
	refuse(noNamespaces...)
	if getsThrough("") {
		t.Error("with Landlock the command reached the disk")
	}
}

func TestWithNoMechanismTheWorkerRefusesOnlyIfItMust(t *testing.T) {
	t.Parallel()
	h := newHome(t, ordinaryUser())
	refuse(slices.Concat(noNamespaces, noLandlock)...)
	h.useToken()
	h.push()
	w := h.work("true", "--drain").exits(1)
	w.says("nothing was claimed.*" + h.data + ".*another user.*--unconfined")
	if got := h.sh("switchboard todo list --json"); !strings.Contains(got, `"pending"`) {
		t.Errorf("the todo does not wait: %s", got)
	}
	h.work("true", "--drain", "--unconfined").exits(0).says("(?s)not confined.*msg=completed")

	h.push()
	if os.Getuid() == 0 {
		program.Check(os.Chmod(h.dir, 0o755))
		other := h.launch(as(h.uid+1), "work", "--drain", "--data-dir", h.data, "--", "true")
		other.exits(0).says("(?s)not confined.*msg=completed")
		h.push()
	}
	h.set("HOME=" + h.path("project"))
	h.work("true", "--drain").exits(0).says("(?s)not confined.*msg=completed")
}

func TestAWorkerInsideTheDataFolderRefuses(t *testing.T) {
	eachSystem(t, func(_ *testing.T, h *home) {
		h.dir = h.data
		h.work("cat api.key", "--endpoint", "demo", "--drain").exits(1).says("nothing was claimed.*start the worker in another folder")
	})
}
