package cli

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/test/testbed"
)

func TestTheVariablesFindAServerUnderAPath(t *testing.T) {
	sh, server := local(t)
	owner := server.Owner()
	front := proxy(t, server.LocalURL, func(_ http.ResponseWriter, r *http.Request) (under bool) {
		r.URL.Path, under = strings.CutPrefix(r.URL.Path, "/tools/x")
		return under
	})
	t.Setenv(keyVariable, " "+owner.Key+"\r\n")
	for _, url := range []string{front + "/tools/x", " " + front + "/tools/x/\n", front + "/tools/x/api/v1/", ""} {
		t.Setenv(urlVariable, url)
		equal(t, sh.id("whoami"), owner.Do("GET /me", nil).Str("id"))
	}
}

func TestTheFoldersKeyGoesOnlyToItsOwnServer(t *testing.T) {
	sh, server := local(t)
	t.Setenv(urlVariable, server.LocalURL+"/")
	sh.run("whoami").prints(os.Getenv("SWITCHBOARD_DATA_DIR"))

	other := testbed.NewReceiver(t)
	t.Setenv(urlVariable, other.URL)
	sh.run("whoami").fails(exitRefused, "no API key", keyVariable)
	equal(t, len(other.Calls()), 0)
}

func TestSameServer(t *testing.T) {
	for _, c := range []struct {
		asked, local string
		want         bool
	}{
		{"http://localhost:8080", "http://127.0.0.1:8080", true},
		{"http://[::1]:8080/sb/", "http://localhost:8080", true},
		{"https://Example.com/sb/", "https://example.com/sb", true},
		{"http://127.0.0.1:8081", "http://127.0.0.1:8080", false},
		{"http://example.com:8080", "http://127.0.0.1:8080", false},
		{"http://localhost.example.com:8080", "http://localhost:8080", false},
		{"http://127.0.0.1:8080", "http://example.com:8080", false},
		{"http://example.com/sb", "https://example.com/sb", false},
		{"https://example.com/other", "https://example.com/sb", false},
		{"http://127.0.0.1:8080", "", false},
	} {
		if got := sameServer(parseServerURL(c.asked), parseServerURL(c.local)); got != c.want {
			t.Errorf("%s and %s: got %v", c.asked, c.local, got)
		}
	}
}

func TestErrorsSayWhatToDoAndShowNoKey(t *testing.T) {
	sh, server := local(t)
	_, key := instance.Local(os.Getenv("SWITCHBOARD_DATA_DIR"))
	sh.run("whoami --data-dir", t.TempDir()).fails(exitRefused, "switchboard serve", urlVariable)
	sh.run(key).fails(exitUsage).hides(key)

	for _, c := range []struct{ url, key, word string }{
		{server.LocalURL, key + "0", "admin key add"},
		{server.LocalURL, "Bearer " + key, "only the key"},
		{key, server.LocalURL, "http or https"},
		{server.LocalURL + "?key=" + key, key, "no query"},
		{strings.TrimPrefix(server.LocalURL, "http://"), key, "http or https"},
	} {
		t.Setenv(urlVariable, c.url)
		t.Setenv(keyVariable, c.key)
		sh.run("whoami").fails(exitRefused, c.word).hides(key)
	}

	t.Setenv(urlVariable, "")
	server.Stop()
	sh.run("whoami").fails(exitRefused, "no server answers", "switchboard serve").hides(key)
}

func TestAnswersFromSomethingElseAreNotTakenForData(t *testing.T) {
	sh, front, target := shell{t: t}, testbed.NewReceiver(t), testbed.NewReceiver(t)
	t.Setenv(urlVariable, front.URL)
	t.Setenv(keyVariable, "sbk_key")

	front.Handle(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, target.URL, http.StatusTemporaryRedirect)
	})
	sh.run("whoami").fails(exitRefused, "redirects")
	equal(t, len(target.Calls()), 0)

	front.Handle(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") })
	sh.run("whoami --json").fails(exitRefused, "not as Switchboard does")
	front.Status(http.StatusBadGateway)
	sh.run("whoami").fails(exitRefused, "502")
}
