package board_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/testbed"
)

func TestTheSinkFormEndsWithAWorkingSinkOrNothingNew(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const path, token = "settings/notifications/sinks", "tk_neverechoed"
		b, ntfy := signInSetup(bed.Start().Owner()), testbed.NewReceiver(t)
		form := url.Values{"name": {"Phone"}, "_via": {"ntfy"}, "_url": {ntfy.URL}, "_secret": {token}, "_test": {"on"}}
		holds := func(sinks, connections int) {
			t.Helper()
			b.Do("GET /sinks", nil).Has(testbed.J{"sinks.#": sinks})
			b.Do("GET /connections", nil).Has(testbed.J{"connections.#": connections})
		}
		shown := b.send(path, form, http.StatusBadRequest, "options.topic")
		form.Set("options.topic", "alerts")
		ntfy.Status(http.StatusUnauthorized)
		shown += b.send(path, form, http.StatusBadRequest, "the test failed (http_401)")
		holds(0, 0)

		ntfy.Status(http.StatusOK)
		b.send(path, form, http.StatusSeeOther)
		if got := ntfy.Nth(2).Header.Get("Authorization"); got != "Bearer "+token {
			t.Errorf("the test was sent with %q", got)
		}
		shown += b.send(path, form, http.StatusConflict, "a sink named phone")
		holds(1, 1)

		// A failure on a connection that was there before leaves it be.
		ntfy.Status(http.StatusUnauthorized)
		second := url.Values{"name": {"desk"}, "_via": {b.Do("GET /connections", nil).Str("connections.0.id")}, "options.topic": {"desk"}, "_test": {"on"}}
		b.send(path, second, http.StatusBadRequest, "the test failed")
		holds(1, 1)
		second.Del("_test")
		b.send(path, second, http.StatusSeeOther)
		holds(2, 1)

		// The name of a deleted sink is free, though its connection stays.
		b.Do("DELETE /sinks/phone", nil).OK()
		form.Del("_test")
		b.send(path, form, http.StatusSeeOther)
		shown += b.send("settings/notifications", nil, http.StatusOK) + b.send("settings/notifications/connections", nil, http.StatusOK, "phone-2")
		if strings.Contains(shown+bed.Logs(), token) {
			t.Error("the token was shown or logged")
		}
	})
}

func TestBlankingASinksLastOptionClearsIt(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		b := signInSetup(bed.Start().Owner())
		b.send("settings/notifications/sinks", url.Values{
			"name": {"team"}, "_via": {"apprise"}, "_url": {testbed.NewReceiver(t).URL}, "options.config_key": {"key"}, "options.tag": {"all"},
		}, http.StatusSeeOther)
		b.send("do/change_sink", url.Values{"name": {"team"}, "options.config_key": {""}, "options.tag": {""}}, http.StatusSeeOther)
		b.Do("GET /sinks", nil).Has(testbed.J{"sinks.0.options.tag": nil, "sinks.0.has_config_key": true})
	})
}
