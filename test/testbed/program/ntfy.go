//go:build unix

package program

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// Ntfy is the real server. Anyone may use its topics that start with "open".
type Ntfy struct {
	URL string

	t      *testing.T
	config string
}

// StartNtfy configures no upstream, so the server calls nobody. It cannot pick a
// free port, so it listens on a socket, behind a proxy on loopback.
func StartNtfy(t *testing.T, subPath string) Ntfy {
	if _, err := exec.LookPath("ntfy"); err != nil {
		dbtest.Lacks(t, "an ntfy server on PATH")
	}
	// The test's own folder may be too deep for a socket.
	dir, err := os.MkdirTemp("", "ntfy-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	n, socket := Ntfy{t: t, config: filepath.Join(dir, "server.yml")}, filepath.Join(dir, "socket")
	settings := fmt.Appendf(nil, "listen-http: \"-\"\nlisten-unix: %q\nauth-file: %q\nauth-default-access: deny-all\nauth-access: [\"*:open*:rw\"]\n",
		socket, filepath.Join(dir, "auth.db"))
	if err := os.WriteFile(n.config, settings, 0o600); err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	server := n.Command("serve")
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = server.Wait(); t.Failed() { // it is killed as the test's context ends
			t.Logf("ntfy:\n%s", &log)
		}
	})
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	testbed.Eventually(t, "ntfy listens", func() bool {
		conn, err := dial(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	})
	proxy := httptest.NewServer(http.StripPrefix(subPath, &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: dial},
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "localhost" },
	}))
	t.Cleanup(proxy.Close)
	n.URL = proxy.URL + subPath
	return n
}

// Command runs the program with this server's settings.
func (n Ntfy) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(n.t.Context(), "ntfy", args...)
	cmd.Env = []string{"NTFY_CONFIG_FILE=" + n.config, "NTFY_PASSWORD=unused"}
	return cmd
}
