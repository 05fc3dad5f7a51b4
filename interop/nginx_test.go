package interop

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// This only keeps nginx in one process and one folder.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
	access_log off;
	client_body_temp_path temp;
	proxy_temp_path temp;
	fastcgi_temp_path temp;
	uwsgi_temp_path temp;
	scgi_temp_path temp;
	%s
}
`

// freeAddr is for a program that cannot pick a port. It was free a moment ago.
func freeAddr() string {
	free := program.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer free.Close()
	return free.Addr().String()
}

// runNginx returns once nginx listens. servers goes in its http block.
func runNginx(t *testing.T, servers string) *process {
	nginx, dir := need(t, "nginx", "/usr/sbin/nginx"), t.TempDir()
	program.Check(os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, servers), 0o600))
	p := start(t, exec.Command(nginx, "-p", dir, "-c", "nginx.conf", "-e", "stderr"))
	p.await("event method")
	return p
}

// startNginx returns the URL of a proxy for upstream, with no setting but proxy_pass.
func startNginx(t *testing.T, upstream string) string {
	addr := freeAddr()
	runNginx(t, fmt.Sprintf("server { listen %s; location / { proxy_pass %s; } }", addr, upstream))
	url := "http://" + addr
	if by := testbed.Send(t, http.MethodGet, url+"/healthz", nil).OK().Header.Get("Server"); !strings.HasPrefix(by, "nginx") {
		t.Fatalf("answered by %q", by)
	}
	return url
}
