package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAppriseTakesALogin(t *testing.T) {
	sh, _ := local(t)
	service := newService(t, func(r *http.Request, _ testbed.Call) int {
		if user, password, _ := r.BasicAuth(); user != "ann" || password != "hunter2" || r.URL.Path != "/notify/"+goodKey {
			return http.StatusUnauthorized
		}
		return http.StatusOK
	})
	file := filepath.Join(t.TempDir(), "login")
	if err := os.WriteFile(file, []byte("ann:hunter2\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	sh.with(goodKey).run("sink add team --apprise", service.URL).fails(exitRefused, "--ask-login")
	sh.with("ann:hunter2").run("sink add team --ask-login --apprise", service.URL).fails(exitUsage, "--secret-file").hides("hunter2")
	sh.with(goodKey).run("sink add team --login-file", file, "--apprise", service.URL).prints().hides("hunter2")
	sh.run("connection rotate team --no-login").prints("Rotated")
	sh.run("sink test team").fails(exitRefused, "http_401")
	sh.with("hunter2").run("connection rotate team --ask-login").fails(exitRefused, "USER:PASSWORD").hides("hunter2")
	sh.with("ann:hunter2\n").run("connection rotate team --ask-login").prints("Rotated")
	sh.run("sink test team").prints()
	sh.with("ann:hunter2").run("connection add bare --ask-login --apprise", service.URL).prints("Login").hides("hunter2")
	sh.with(goodKey).run("sink add second --connection bare").prints()
}
