package interop

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// writeCertificate makes one for 127.0.0.1 that has three days left, under the names that certbot gives.
func writeCertificate(dir string) *x509.CertPool {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	program.Check(err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().AddDate(0, 0, -87), NotAfter: time.Now().AddDate(0, 0, 3)}
	der := program.Must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	for name, block := range map[string]*pem.Block{
		"fullchain.pem": {Type: "CERTIFICATE", Bytes: der},
		"privkey.pem":   {Type: "PRIVATE KEY", Bytes: program.Must(x509.MarshalPKCS8PrivateKey(private))},
	} {
		program.Check(os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
	roots := x509.NewCertPool()
	roots.AddCert(program.Must(x509.ParseCertificate(der)))
	return roots
}

func TestThePublicServerGuide(t *testing.T) {
	t.Parallel()
	need(t, "nginx", "/usr/sbin/nginx")
	dir := t.TempDir()
	roots := writeCertificate(dir)
	g := follow(t, "public-server.md", "sudo grep", "grep", "/var/log/nginx", dir)
	secure, plain, upstream := freeAddr(), freeAddr(), freeAddr()
	g.env = append(g.env, "SWITCHBOARD_BASE_URL=https://"+secure, "SWITCHBOARD_ADDR="+upstream, "SSL_CERT_FILE="+filepath.Join(dir, "fullchain.pem"))
	server := g.serve()
	file := regexp.MustCompile(`listen \[::\].*`).ReplaceAllString(program.Read("../examples/nginx/switchboard.conf"), "")
	nginx := runNginx(t, strings.NewReplacer("listen 443", "listen "+secure, "listen 80", "listen "+plain, "127.0.0.1:8080", upstream,
		"/etc/letsencrypt/live/switchboard.example.com", dir, "/var/log/nginx", dir).Replace(file))

	g.doctor().Finds("ok", "base URL", secure).Finds("ok", "large body").Finds("warning", "base URL", "expires").Omits(`"fault"`, "TRUSTED_PROXIES")
	g.doctor("SWITCHBOARD_BASE_URL=http://"+plain).Finds("fault", "base URL", "redirects to https://127.0.0.1")
	g.doctor("SWITCHBOARD_BASE_URL="+startNginx(t, "http://"+upstream)).Finds("fault", "large body", "1 MiB gets through, and 2 MiB does not", "413", "client_max_body_size")
	g.doctor("SWITCHBOARD_TLS_CERT="+filepath.Join(dir, "fullchain.pem"), "SWITCHBOARD_TLS_KEY="+filepath.Join(dir, "privkey.pem")).Finds("warning", "certificate", "expires")

	// The sender has an address of its own, and claims another.
	client := &http.Client{Timeout: testbed.Patience, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true,
		DialContext: (&net.Dialer{LocalAddr: &net.TCPAddr{IP: senderIP()}}).DialContext,
	}}
	vended := g.sh("switchboard endpoint vend public --source generic --env")
	ingest, mcpURL, token := find(t, `https://[\w./:]+/in/[\w/]+`, vended), find(t, `https://[\w./:]+/mcp/[\w-]+`, vended), find(t, `sbe_\w+`, vended)
	open := func(method, url, body string, status int) io.ReadCloser {
		t.Helper()
		request := program.Must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
		request.Header = http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Authorization": {"Bearer " + token}, "X-Forwarded-For": {"192.0.2.1"}, "Referer": {ingest},
		}
		response, err := client.Do(request)
		if err != nil || response.StatusCode != status {
			t.Fatalf("want %d, got %v %v", status, response, err)
		}
		t.Cleanup(func() { _ = response.Body.Close() })
		return response.Body
	}

	stream := bufio.NewScanner(open(http.MethodGet, mcpURL, "", http.StatusOK))
	open(http.MethodPost, ingest, `{"title": "Through nginx"}`, http.StatusAccepted)
	for !strings.Contains(stream.Text(), "Through nginx") {
		if !stream.Scan() {
			t.Fatal("the stream ended with no doorbell:", stream.Err())
		}
	}
	const claim = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "claim_next", "arguments": {"wait_seconds": 1}}}`
	find(t, "Through nginx", string(program.Must(io.ReadAll(open(http.MethodPost, mcpURL, claim, http.StatusOK)))))
	find(t, `"empty":true`, string(program.Must(io.ReadAll(open(http.MethodPost, mcpURL, claim, http.StatusOK)))))

	open(http.MethodPost, ingest+"x", "{}", http.StatusNotFound)
	testbed.Eventually(t, "the refusal names its sender", func() bool { return strings.Contains(g.sh("switchboard event list"), senderIP().String()) })
	open(http.MethodGet, find(t, `https://\S+sbo_\w+`, g.sh("switchboard open --json")), "", http.StatusOK)
	testbed.Send(t, http.MethodPost, strings.Replace(ingest, "https://"+secure, "http://"+plain, 1), "{}")

	server.kill()
	open(http.MethodPost, ingest, "{}", http.StatusBadGateway)
	g.doctor().Finds("fault", "server", "Start it").Finds("fault", "base URL", "502")
	find(t, find(t, `/in/wh_\w+/`, ingest)+`redacted" 502`, g.sh(g.block("grep")))
	nginx.kill()
	said := []string{program.Read(filepath.Join(dir, "switchboard.log")), program.Read(filepath.Join(dir, "switchboard-error.log"))}
	for line := range nginx.lines {
		said = append(said, line)
	}
	logs := strings.Join(said, "")
	if find(t, "/signin/redacted", logs); regexp.MustCompile(`sb[a-z]_`).MatchString(logs) {
		t.Errorf("a token is in nginx's logs:\n%s", logs)
	}
}

// senderIP differs from the proxy's where loopback has more than one address.
func senderIP() net.IP {
	if runtime.GOOS == "linux" {
		return net.IPv4(127, 0, 0, 2)
	}
	return net.IPv4(127, 0, 0, 1)
}
