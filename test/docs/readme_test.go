//go:build unix

package docs

import (
	"math/rand/v2"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

// newcomer is somebody who follows the README on a machine with no Switchboard.
type newcomer struct {
	t   *testing.T
	env []string
}

// paste runs lines in a new terminal.
func (n newcomer) paste(lines string) *process { return start(n.t, n.env, "bash", "-euc", lines) }

// pattern matches a line that the README shows, in which … stands for an id or a token.
func pattern(line string) string { return strings.ReplaceAll(regexp.QuoteMeta(line), "…", `\w+`) }

func TestTheReadmeWorksAsPasted(t *testing.T) {
	slow.Test(t, "it builds and runs programs")
	t.Parallel()
	program.Need(t, "bash", "curl")
	section := func(page string, n int) string { return strings.Split(read(t, page), "\n## ")[n] }
	bin := t.TempDir()
	machine := func(t *testing.T) newcomer {
		return newcomer{t, []string{"GOBIN=" + bin, "PATH=" + bin + ":" + os.Getenv("PATH"), "SWITCHBOARD_DATA_DIR=" + t.TempDir(), "SWITCHBOARD_ADDR=127.0.0.1:0"}}
	}
	// The first screen installs the program, so the hook's guide needs it. The reviewer needs a forge, and is followed in interop.
	if t.Run("the first screen", func(t *testing.T) { machine(t).firstScreen(section("README.md", 0)) }) {
		t.Run("the notify hook", func(t *testing.T) { machine(t).notifyHook(section(guide, 1)) })
	}
}

func (n newcomer) firstScreen(section string) {
	terminals := blocks(n.t, section, "sh", 3) // the third needs a real agent
	url := n.paste(terminals[0]).await(`switchboard is ready.* url=(\S+) `)[1]

	shown := strings.ReplaceAll(blocks(n.t, section, "text", 1)[0], "http://127.0.0.1:8080", url)
	vend := n.paste(terminals[1])
	vend.finish()
	lastTwo := vend.await(strings.ReplaceAll(pattern("\n"+strings.TrimSpace(shown)), "\n", `\n *`) + `\n$`)[0]

	n.paste(lastTwo).await(`(?m)^\{"id":"td_.*"payload":\{"title": ?"Hello, agent"\}`)
	done := regexp.MustCompile(`(?m)^td_\w+ +done .* Hello, agent$`)
	testbed.Eventually(n.t, "the todo is done", func() bool { return done.MatchString(n.paste("switchboard todo list").finish()) })
}

func (n newcomer) notifyHook(section string) {
	terminals := blocks(n.t, section, "sh", 2)
	n.paste(terminals[0]).await("switchboard is ready")
	second := n.paste(strings.ReplaceAll(terminals[1], "127.0.0.1:9000", freeAddr(n.t)))
	second.finish()
	for line := range strings.Lines(blocks(n.t, section, "text", 1)[0]) {
		second.await(pattern(line))
	}
}

// freeAddr picks a port below those that the system hands out, so that no other
// test is given it while the receiver compiles.
func freeAddr(t *testing.T) string {
	t.Helper()
	for range 100 {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(20000+rand.IntN(10000))); err == nil {
			listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}
