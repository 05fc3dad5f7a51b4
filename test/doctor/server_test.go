//go:build unix

package doctor_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/app/doctor/probe"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func proxyTo(target string) *httputil.ReverseProxy {
	return httputil.NewSingleHostReverseProxy(program.Must(url.Parse(target)))
}

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheBaseURLMustReachThisInstance(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		s := start(bed)
		s.doctor().Finds("ok", "server").Finds("ok", "base URL", s.server.BaseURL).Finds("ok", "large body", "25 MiB").Omits("runs with another")
		if n := bed.Count(`SELECT (SELECT COUNT(*) FROM events) + (SELECT COUNT(*) FROM todos)`); n != 0 {
			t.Errorf("the probes stored %d rows", n)
		}
		s.doctor(Settings{"BASE_URL": onSQLite(t).server.BaseURL}).Finds("ok", "server").Finds("fault", "base URL", "another Switchboard")

		// The old server of a move has the same key, and the copy has its entry as it once was.
		old := onSQLite(t, Settings{"SECRET_ENCRYPTION_KEY": s.settings["SECRET_ENCRYPTION_KEY"]})
		moved := Settings{"BASE_URL": old.server.BaseURL}
		s.doctor(moved).Finds("fault", "base URL", "another database")
		program.Must(bed.DB.Exec(t.Context(), `INSERT INTO replicas (id, beat) VALUES ($1, 0)`,
			program.Must(db.Value[string](t.Context(), old.DB, `SELECT id FROM replicas`))))
		old.Pass(10 * time.Second)
		s.doctor(moved).Finds("fault", "base URL", "another database")

		if bed.At.URL != "" {
			replica := bed.Start(s.settings, Settings{"ADDR": "127.0.0.1:0"})
			s.server.Stop()
			s.doctor(Settings{"BASE_URL": replica.BaseURL}).Finds("warning", "server", "no answer").Finds("ok", "base URL")
		}
	})
}

func TestWhatStandsInTheWay(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	proxy := proxyTo(s.server.LocalURL)
	through := func(handler http.HandlerFunc) program.Checkup {
		return s.doctor(Settings{"BASE_URL": listen(t, handler)})
	}

	through(proxy.ServeHTTP).Finds("ok", "large body").Finds("warning", "base URL", "127.0.0.1", "TRUSTED_PROXIES").
		Finds("warning", "server", "another SWITCHBOARD_BASE_URL", "Restart")
	through(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, s.server.LocalURL+r.URL.Path+"?token=hunter2", http.StatusPermanentRedirect)
	}).Finds("fault", "base URL", "redirects to "+s.server.LocalURL).Omits("hunter2")
	through(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get(probe.Header)) }).
		Finds("fault", "base URL", "Another program")
	through(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }).Finds("fault", "base URL", "wants a sign-in")
	through(func(w http.ResponseWriter, r *http.Request) {
		r.Body = io.NopCloser(bytes.NewReader(bytes.ToUpper(program.Must(io.ReadAll(r.Body)))))
		proxy.ServeHTTP(w, r)
	}).Finds("fault", "base URL", "changed on its way")
	through(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 100<<10 {
			panic(http.ErrAbortHandler) // hangs up with no status
		}
		proxy.ServeHTTP(w, r)
	}).Finds("fault", "large body", "100 KiB gets through, and 128 KiB does not")
	s.doctor(Settings{"BASE_URL": "http://127.0.0.1:0"}).Finds("ok", "server").Finds("fault", "base URL", "no answer", "proxy or tunnel")
	s.doctor(Settings{"BASE_URL": "https" + s.server.LocalURL[len("http"):]}).Finds("fault", "base URL", "speaks plain HTTP")

	secure := httptest.NewTLSServer(proxy)
	defer secure.Close()
	s.doctor(Settings{"BASE_URL": secure.URL}).Finds("fault", "base URL", "certificate")
}

func TestTheServersOwnTemporaryFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	serve := exec.Command(binary, "serve", "--data-dir", dir, "--addr", "127.0.0.1:0")
	serve.Env = []string{"TMPDIR=" + filepath.Join(dir, "absent")}
	program.Start(t, serve).Ready()
	doctor(t, Settings{"DATA_DIR": dir}).Finds("ok", "base URL").Finds("fault", "large body", "no room", "TMPDIR")
}

func TestAStrangerLearnsNothingFromTheProbe(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	box := program.Must(secret.NewBox(s.settings["SECRET_ENCRYPTION_KEY"]))
	send := func(method, path, ticket string) testbed.Answer {
		return testbed.Send(t, method, s.server.LocalURL+path, "{}", probe.Header, ticket)
	}
	good := probe.Ticket(box, s.Clock.Now())
	answer := send(http.MethodPost, probe.Path, good).OK().Raw
	if _, ok := probe.Open(box, good, answer); !ok {
		t.Error("the answer does not open")
	}
	if _, ok := probe.Open(box, probe.Ticket(box, s.Clock.Now()), answer); ok {
		t.Error("the answer passes for that to another ticket")
	}
	s.Clock.Advance(probe.Life + time.Second)
	for _, ticket := range []string{"", "x", good, answer, probe.Ticket(program.Must(secret.NewBox(secret.NewKey())), s.Clock.Now())} {
		for _, method := range []string{http.MethodPost, http.MethodGet} {
			if got, want := send(method, probe.Path, ticket), send(method, "/in/wh_other/other", ticket); got.Status != want.Status || got.Raw != want.Raw {
				t.Errorf("%s: %d %s, but an unknown webhook answers %d %s", method, got.Status, got.Raw, want.Status, want.Raw)
			}
		}
	}
}
