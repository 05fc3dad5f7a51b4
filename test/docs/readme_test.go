//go:build unix

package docs

import (
	"math/rand/v2"
	"net"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestTheReadmesFirstScreenWorksAsPasted(t *testing.T) {
	t.Parallel()
	need(t, "bash", "curl")
	screen, _, _ := strings.Cut(read(t, "README.md"), "\n## ")
	terminals := blocks(t, screen, "sh", 2)
	env := []string{"SWITCHBOARD_DATA_DIR=" + t.TempDir(), "SWITCHBOARD_ADDR=127.0.0.1:0"}

	start(t, env, "bash", "-c", terminals[0]).await("switchboard is ready")
	second := start(t, env, "bash", "-euc", strings.ReplaceAll(terminals[1], "127.0.0.1:9000", freeAddr(t)))
	second.finish()

	for line := range strings.Lines(blocks(t, screen, "text", 1)[0]) {
		second.await(strings.ReplaceAll(regexp.QuoteMeta(line), "…", `\w+`))
	}
	second.await(`(?m)^td_\w+ +done .* Hello, agent$`)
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
