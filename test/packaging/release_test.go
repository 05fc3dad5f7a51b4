//go:build linux

package packaging_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

func TestRelease(t *testing.T) {
	slow.Test(t, "it builds and runs programs")
	t.Parallel()
	program.Need(t, "bash", "curl", "dpkg-deb", "sha256sum", "tar")
	dist := t.TempDir()
	// Without -trimpath the build shares its cache with the other suites.
	run(t, root, "env", "VERSION=1.2.3-rc.1", "DIST="+dist, "GOFLAGS=-trimpath=false -buildvcs=false", "scripts/release", "linux/"+runtime.GOARCH)
	name, deb := "switchboard_1.2.3-rc.1_linux_"+runtime.GOARCH, "switchboard_1.2.3~rc.1-1_"+runtime.GOARCH+".deb"
	holds(t, run(t, dist, "env", "LC_ALL=C", "sha256sum", "--check", "SHA256SUMS"), name+".tar.gz: OK", deb+": OK")
	run(t, dist, "tar", "-xzf", name+".tar.gz")
	folder, scripts := filepath.Join(dist, name), program.Must(filepath.Abs("testdata"))
	withProgram := "PATH=" + folder + ":" + os.Getenv("PATH")

	t.Run("the archive", func(t *testing.T) {
		holds(t, run(t, folder, "./switchboard", "--version"), "switchboard v1.2.3-rc.1\n")
		holds(t, program.Read(folder+"/THIRD_PARTY_LICENSES"), "==== Go go1.", "==== github.com/jackc/pgx/v5 ", "Apache License")
		holds(t, run(t, folder, "ls", "-R"), "LICENSE", "install.md", "alerts.yml", "_switchboard", "switchboard.fish", "switchboard.ps1")
		run(t, t.TempDir(), "env", withProgram, "SWITCHBOARD_DATA_DIR=data", "SWITCHBOARD_ADDR=127.0.0.1:0", scripts+"/main-job", "switchboard")
	})

	t.Run("bash completes", func(t *testing.T) {
		const library = "/usr/share/bash-completion/bash_completion"
		if _, err := os.Stat(library); err != nil {
			dbtest.Lacks(t, "bash-completion")
		}
		holds(t, run(t, folder, "env", withProgram, "bash", "-c", `. `+library+`; . completions/switchboard.bash
			COMP_LINE='switchboard todo hea' COMP_POINT=20 COMP_WORDS=(switchboard todo hea) COMP_CWORD=2
			__start_switchboard; echo "<${COMPREPLY[*]}>"`), "<heartbeat>")
	})

	t.Run("the package", func(t *testing.T) {
		holds(t, run(t, dist, "dpkg-deb", "--contents", deb), "/copyright", "/THIRD_PARTY_LICENSES", "/docs/install.md", "/completions/switchboard\n")
		program.Need(t, "adduser", "systemd-analyze")
		if exec.Command("unshare", "--mount", "--pid", "--fork", "true").Run() != nil {
			dbtest.Lacks(t, "root, to install the package in a namespace")
		}
		if _, err := os.Stat("/var/lib/switchboard"); err == nil {
			t.Skip("needs a machine on which the package was never installed")
		}
		run(t, dist, "unshare", "--mount", "--pid", "--fork", "--kill-child", scripts+"/scratch-root", t.TempDir(), deb)
	})
}
