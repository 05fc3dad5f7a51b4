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

	"github.com/switchboard/switchboard/internal/testbed"
)

// Apart from proxy_pass, this only keeps nginx in one process and one folder.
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
	server {
		listen %s;
		location / { proxy_pass %s; }
	}
}
`

// startNginx returns the URL of a proxy for upstream.
func startNginx(t *testing.T, upstream string) string {
	program, dir := need(t, "nginx", "/usr/sbin/nginx"), t.TempDir()
	// nginx cannot pick a free port, so it gets one that was free a moment ago.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = free.Close()
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, free.Addr(), upstream), 0o600); err != nil {
		t.Fatal(err)
	}
	start(t, exec.Command(program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")).await("event method") // logged once it listens
	url := "http://" + free.Addr().String()
	if by := testbed.Send(t, http.MethodGet, url+"/healthz", nil).OK().Header.Get("Server"); !strings.HasPrefix(by, "nginx") {
		t.Fatalf("answered by %q", by)
	}
	return url
}
