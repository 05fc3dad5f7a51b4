package cli

import (
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

const (
	goodToken = "AGood.Token-123"
	goodKey   = "good-config-key"
	openTopic = "open"
)

// newService answers each call with the status that judge gives it.
func newService(t *testing.T, judge func(*http.Request, testbed.Call) int) *testbed.Receiver {
	service := testbed.NewReceiver(t)
	service.Handle(func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(judge(r, lastCall(service))) })
	return service
}

func lastCall(service *testbed.Receiver) testbed.Call {
	return service.Nth(max(len(service.Calls()), 1))
}

func newGotify(t *testing.T) *testbed.Receiver {
	return newService(t, func(r *http.Request, body testbed.Call) int {
		switch {
		case r.URL.Path != "/message":
			return http.StatusNotFound
		case r.Header.Get("X-Gotify-Key") != goodToken:
			return http.StatusUnauthorized
		case body.Get("message").Str == "":
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
}

// newNtfy serves under root, and lets anybody write to openTopic.
func newNtfy(t *testing.T, root string) *testbed.Receiver {
	return newService(t, func(r *http.Request, body testbed.Call) int {
		switch auth := r.Header.Get("Authorization"); {
		case r.URL.Path != root:
			return http.StatusNotFound
		case auth != "" && auth != "Bearer "+goodToken:
			return http.StatusUnauthorized
		case auth == "" && body.Get("topic").Str != openTopic:
			return http.StatusForbidden
		}
		return http.StatusOK
	})
}

// newApprise has one configuration, whose URLs have no tags.
func newApprise(t *testing.T) *testbed.Receiver {
	return newService(t, func(r *http.Request, body testbed.Call) int {
		switch tag := body.Get("tag").Str; {
		case r.URL.Path == "/notify" && strings.Contains(body.Get("urls").Str, "://"):
			return http.StatusOK
		case r.URL.Path != "/notify/"+goodKey:
			return http.StatusNoContent
		case tag != "" && tag != "all":
			return http.StatusFailedDependency
		}
		return http.StatusOK
	})
}

// awaitNotification returns the id of the newest one in the state, once there is any.
func (sh shell) awaitNotification(state string) (id string) {
	sh.t.Helper()
	testbed.Eventually(sh.t, "a notification that is "+state, func() bool {
		id = sh.json("notification list --state", state).Get("notifications.0.id").Str
		return id != ""
	})
	return id
}

func (sh shell) hasConnections(names string) {
	sh.t.Helper()
	equal(sh.t, sh.json("connection list").Get("connections.#.name").Raw, names)
}
