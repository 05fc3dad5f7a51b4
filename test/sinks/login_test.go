package sinks_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestAppriseBehindALogin(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		apprise := newDouble(t, func(got request) int {
			user, password, _ := (&http.Request{Header: got.header}).BasicAuth()
			switch {
			case user != "ann" || password != "pä ss:word":
				return http.StatusUnauthorized
			case strings.HasPrefix(got.line, "GET /json/urls/"):
				return http.StatusNoContent
			}
			return http.StatusOK
		})
		const login = "ann:pä ss:word"
		r.add("urls", "apprise", apprise.URL, "pover://user@token", nil)
		if got := r.probe("urls").Has(J{"ok": false, "error": "http_401"}).Str("detail"); !strings.Contains(got, "login") || strings.Contains(got, "URL") {
			t.Errorf("the test says %q", got)
		}
		r.say("look", "high")
		r.latest("urls").Has(J{"state": "undeliverable", "last_error": "http_401"})

		// Each of the two stays when the other is replaced.
		r.agent.Call("rotate_connection", J{"name": "urls", "login": " " + login + "\r\n"}).Has(J{"has_login": true, "has_secret": true, "login": nil})
		r.settle()
		r.latest("urls").Has(J{"state": "sent"})
		r.agent.Call("rotate_connection", J{"name": "urls", "secret": "pover://user@other"}).Has(J{"has_login": true})
		r.probe("urls").Has(J{"ok": true})
		r.Do("POST /connections/urls/rotate", J{}).Refused("invalid_argument", "secret")
		r.Do("POST /connections/urls/rotate", J{"login": login, "remove_login": true}).Refused("invalid_argument", "remove_login")
		r.Do("POST /connections/urls/rotate", J{"remove_login": true}).Has(J{"has_login": nil, "has_secret": true})
		r.test("urls").Has(J{"ok": false, "error": "http_401"})

		keyed := J{"name": "keyed", "kind": "apprise", "account_key": apprise.URL, "options": J{"config_key": "ops"}, "test": true}
		r.Do("POST /sinks", keyed).Refused("invalid_argument", "http_401", "use a login")
		keyed["login"] = login
		r.Do("POST /sinks", keyed).Has(J{"test.ok": true})
		r.Do("POST /sinks", J{"name": "other", "connection": "keyed", "login": login}).Refused("invalid_argument", "connection")

		create := func(kind, url, login string) J {
			return J{"name": "wrong", "kind": kind, "account_key": url, "login": login}
		}
		r.agent.Call("create_connection", create("apprise", apprise.URL, "password")).Refused("invalid_argument", "USER:PASSWORD")
		r.agent.Call("create_connection", create("ntfy", apprise.URL, login)).Refused("invalid_argument", "only for apprise")
		r.agent.Call("create_connection", create("apprise", strings.Replace(apprise.URL, "//", "//ann:x@", 1), "")).Refused("invalid_argument", "go in login")
		r.agent.Call("create_connection", create("apprise", apprise.URL, ":password")).Has(J{"has_login": true, "has_secret": false})
	})
}
