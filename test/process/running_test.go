//go:build unix

package process_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestAPersonIsAddedBesideABusyServer(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		server := m.serve()
		w := newWebhook(m.vend(server))
		var busy sync.WaitGroup
		defer busy.Wait()
		busy.Go(func() {
			for i := range 200 {
				if a := server.deliver(w, strconv.Itoa(i)); a.Status != http.StatusAccepted {
					t.Errorf("a delivery got %d %s", a.Status, a.Message)
					return
				}
			}
		})
		// The command seals nothing, so it needs no key.
		admin := m.set("SECRET_ENCRYPTION_KEY", "")
		for _, name := range []string{"second", "third"} {
			added := admin.addUser(name)
			person := server.owner(added.Get("api_key").Str)
			person.Do("GET /me", nil).Has(J{"id": added.Get("id").Str, "name": added.Get("name").Str}).Has(J{"name": name})
			person.Do("GET /todos", nil).Has(J{"todos": []J{}})
		}
		again := admin.run("admin", "user", "add", "second", "--json")
		if code := again.Wait(); code != 1 || strings.Contains(again.Output(), "api_key") {
			t.Errorf("a name that is taken: exit code %d, and the output %q", code, again.Output())
		}
	})
}

// selfSigned writes a certificate for 127.0.0.1 and its key.
func selfSigned(t *testing.T) (certFile, keyFile string, roots *x509.CertPool) {
	key := program.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der := program.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	write := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), "file.pem")
		program.Check(os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	roots = x509.NewCertPool()
	roots.AddCert(program.Must(x509.ParseCertificate(der)))
	return write("CERTIFICATE", der), write("PRIVATE KEY", program.Must(x509.MarshalPKCS8PrivateKey(key))), roots
}

func TestTLS(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.SQLite(t))
	cert, key, roots := selfSigned(t)
	_, otherKey, _ := selfSigned(t)
	m.refuses([]string{"--tls-cert", cert, "--tls-key", otherKey}, "TLS_KEY")
	server := m.serve("--tls-cert", cert, "--tls-key", key)
	m.run("health", "--addr", strings.TrimPrefix(server.url, "https://"), "--tls-cert", cert, "--tls-key", key).exitsCleanly()
	apiKey := m.addUser("tester").Get("api_key").Str

	for _, major := range []int{1, 2} {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: major == 2}
		post := func(address string, body J) gjson.Result {
			request := program.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(string(testbed.Bytes(body, true)))))
			request.Header.Set("Authorization", "Bearer "+apiKey)
			response, err := (&http.Client{Transport: transport, Timeout: testbed.Patience}).Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = response.Body.Close() }()
			if response.TLS == nil || response.ProtoMajor != major || response.StatusCode >= 300 {
				t.Fatalf("%s: %s %s", address, response.Proto, response.Status)
			}
			return gjson.ParseBytes(program.Must(io.ReadAll(response.Body)))
		}
		slug := post(server.url+"/api/v1/endpoints", J{"name": fmt.Sprint("http", major)}).Get("slug").Str
		ingestURL := post(server.url+"/api/v1/endpoints/"+slug+"/webhooks", J{"source_type": "generic"}).Get("ingest_url").Str
		if receipt := post(ingestURL, J{}); !receipt.Get("todos.0.created").Bool() {
			t.Errorf("HTTP/%d: %s", major, receipt.Raw)
		}
		t.Cleanup(transport.CloseIdleConnections)
	}
	if a := testbed.Send(t, http.MethodGet, strings.Replace(server.url, "https:", "http:", 1)+"/healthz", nil); a.Status == http.StatusOK {
		t.Error("plain HTTP is served too")
	}
	server.stop()
}

func TestForwardedHeadersCountOnlyFromTrustedProxies(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ proxies, forwardedFor, want string }{
		{"", "203.0.113.7", "127.0.0.1"},
		{"192.0.2.0/24", "203.0.113.7, 192.0.2.1", "127.0.0.1"},
		{"127.0.0.1", "198.51.100.1, 203.0.113.7", "203.0.113.7"},
		{"127.0.0.1, 192.0.2.0/24", "198.51.100.1, 2001:db8::7, 192.0.2.1", "2001:db8::7"},
		{"127.0.0.1", "203.0.113.7:4711", "203.0.113.7"}, // some proxies add the port
		{"127.0.0.1", "203.0.113.7, unknown", "127.0.0.1"},
	} {
		m := on(t, dbtest.SQLite(t)).set("TRUSTED_PROXIES", c.proxies)
		server := m.serve()
		e := m.vend(server)
		// The log of a refusal is where the sender's address shows.
		testbed.Send(t, http.MethodPost, server.url+newWebhook(e).path, "{}", "X-Forwarded-For", c.forwardedFor).Refused("unauthorized")
		if from := server.Await(regexp.MustCompile(`delivery refused.* from=(\S+) `)); from == nil || from[1] != c.want {
			t.Errorf("trusting %q, %q is logged as %q, want %s", c.proxies, c.forwardedFor, from, c.want)
		}
		made := testbed.Send(t, http.MethodPost, server.url+"/api/v1/endpoints", J{"name": "second"},
			"Authorization", "Bearer "+e.Owner.Key, "X-Forwarded-Host", "elsewhere.example", "X-Forwarded-Proto", "https").OK()
		if link := made.Str("mcp_url"); !strings.HasPrefix(link, server.url+"/") {
			t.Errorf("a header changed the link to %s", link)
		}
		server.Kill()
	}
}

func TestMetricsAreClosedWithoutAToken(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.SQLite(t))
	apiKey := m.addUser("tester").Get("api_key").Str
	closed := func(server *process, authorizations ...string) {
		for _, authorization := range append(authorizations, "", "Bearer", "Bearer wrong", "Bearer "+apiKey) {
			if a := server.get("/metrics", "Authorization", authorization); a.Status/100 != 4 || strings.Contains(a.Raw, "# HELP") {
				t.Errorf("with %q: %d %.100s", authorization, a.Status, a.Raw)
			}
		}
	}
	server := m.serve()
	closed(server, "Bearer opener")
	server.get("/healthz").OK()
	server.stop()

	server = m.set("METRICS_TOKEN", "opener\n").serve()
	closed(server, "opener", "Bearer open")
	if page := server.get("/metrics", "Authorization", "Bearer opener").OK().Raw; !strings.Contains(page, "\nswitchboard_") {
		t.Errorf("the page is %.200s", page)
	}
}

func TestTheServerSaysWhenTheDatabaseIsGoneAndRecovers(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.Postgres(t)).set("METRICS_TOKEN", "opener")
	server := m.serve()
	e := m.vend(server)
	w, agent := newWebhook(e), e.Connect()
	server.deliver(w, "before").OK()
	server.get("/healthz").OK()
	const gauge = "switchboard_queue_todos{"
	scrape := func() string { return server.get("/metrics", "Authorization", "Bearer opener").OK().Raw }

	// A database cannot be closed from inside.
	name := strings.TrimPrefix(program.Must(url.Parse(m.at.URL)).Path, "/")
	admin := program.Must(pgx.Connect(t.Context(), dbtest.Postgres(t).URL))
	defer func() { _ = admin.Close(t.Context()) }()
	program.Must(admin.Exec(t.Context(), `ALTER DATABASE `+name+` ALLOW_CONNECTIONS false`))
	testbed.Eventually(t, "the server's connections end", func() bool {
		return program.Must(admin.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1`, name)).RowsAffected() == 0
	})

	if a := server.get("/healthz"); a.Status != http.StatusServiceUnavailable {
		t.Errorf("/healthz answers %d", a.Status)
	}
	for range 2 { // on a connection that broke, then on none
		if a := server.deliver(w, "during"); a.Status != http.StatusServiceUnavailable || a.Header.Get("Retry-After") == "" {
			t.Errorf("a delivery gets %d, with Retry-After %q", a.Status, a.Header.Get("Retry-After"))
		}
	}
	e.Owner.Do("GET /todos", nil).Refused("unavailable")
	if strings.Contains(scrape(), gauge) {
		t.Error("a gauge is reported that cannot be known")
	}

	program.Must(admin.Exec(t.Context(), `ALTER DATABASE `+name+` ALLOW_CONNECTIONS true`))
	testbed.Eventually(t, "the server is healthy again", func() bool { return server.get("/healthz").Status == http.StatusOK })
	server.deliver(w, "during").Has(J{"todos.0.created": true})
	// Each idle connection that broke may still fail one call.
	testbed.Eventually(t, "the agent is served again", func() bool { return agent.Call("list_todos", nil).Get("todos.#").Int() == 2 })
	testbed.Eventually(t, "the gauge is back", func() bool { return strings.Contains(scrape(), gauge) })
	server.stop()
}

func TestTheServersZoneChangesNothing(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		const east, west = "Pacific/Kiritimati", "America/St_Johns"
		if _, err := time.LoadLocation(east); err != nil {
			dbtest.Lacks(t, "the time zone database")
		}
		begun := time.Now().Truncate(time.Second)
		// at checks that a time is in UTC, and lies so far ahead of some moment of this test.
		at := func(a testbed.Answer, path string, ahead time.Duration) {
			t.Helper()
			got, err := time.Parse(time.RFC3339, a.OK().Str(path))
			if moment := got.Add(-ahead); err != nil || !strings.HasSuffix(a.Str(path), "Z") || moment.Before(begun) || moment.After(time.Now()) {
				t.Errorf("%s is %q, want %v after about %v", path, a.Str(path), ahead, begun.UTC())
			}
		}
		server := m.with("TZ=" + east).with("PGTZ=" + west).serve()
		e, receiver := m.vend(server, J{"ttl": "2h"}), testbed.NewReceiver(t)
		agent := e.Connect()
		at(e.Owner.Do("GET /me", nil), "created_at", 0)
		at(e.Owner.Do("GET /endpoints/"+e.Slug, nil), "expires_at", 2*time.Hour)
		hook := agent.Call("create_notify_hook", J{"url": receiver.URL})
		at(agent.Call("rotate_notify_hook", J{"hook_id": hook.OK().Str("hook_id")}), "previous_secret_valid_until", 24*time.Hour)
		made := agent.Call("create_webhook", J{"source_type": "standard"})
		at(made, "created_at", 0)
		at(agent.Call("rotate_webhook", J{"webhook_id": made.Str("webhook_id")}), "previous_secret_valid_until", 24*time.Hour)

		first := server.deliver(newWebhook(e), "d1").OK().Str("todos.0.id")
		at(receiver.Nth(1).Answer, "created_at", 0)
		at(agent.Call("list_webhook_events", nil), "events.0.received_at", 0)
		at(e.Owner.Do("POST /endpoints/"+e.Slug+"/todos", J{"title": "second"}), "created_at", 0)
		claimed := agent.Call("claim_next", nil).Has(J{"todo.id": first})
		at(claimed, "todo.lease_expires_at", 300*time.Second)
		server.stop()

		agent = m.with("TZ=" + west).serve().serving(e).Connect()
		agent.Call("get_todo", J{"id": first}).Has(J{
			"state": "claimed", "created_at": claimed.Str("todo.created_at"), "lease_expires_at": claimed.Str("todo.lease_expires_at"),
		})
		at(agent.Call("fail", J{"id": first, "lease_token": claimed.Str("lease_token")}), "next_retry_at", 30*time.Second)
		agent.Call("claim_next", nil).Has(J{"todo.title": "second"})
	})
}
