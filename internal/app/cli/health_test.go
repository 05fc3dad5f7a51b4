package cli

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestHealthFollowsTheServer(t *testing.T) {
	sh, server := local(t)
	address, _ := url.Parse(server.LocalURL)
	for _, host := range []string{"127.0.0.1", "", "0.0.0.0", "[::]"} {
		sh.run("health --addr " + host + ":" + address.Port()).prints("healthy")
	}
	t.Setenv("SWITCHBOARD_ADDR", address.Host)
	equal(t, sh.json("health").Get("healthy").Bool(), true)

	sick := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Setenv("SWITCHBOARD_ADDR", sick.Listener.Addr().String())
	sh.run("health").fails(exitRefused, "503", "database")
	sick.Close()
	sh.run("health").fails(exitRefused, "start the server")
}
