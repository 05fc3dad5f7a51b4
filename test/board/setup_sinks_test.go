package board_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestTheSinkFormEndsWithAWorkingSinkOrNothingNew(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const path, token = "/settings/notifications/sinks", "tk_neverechoed"
		b, ntfy := bed.Start().Owner().AsGuest(), testbed.NewReceiver(t)
		form := url.Values{"name": {"Phone"}, "_via": {"ntfy"}, "account_key": {ntfy.URL}, "secret": {token}, "test": {"true"}}
		holds := func(sinks, connections int) {
			t.Helper()
			b.Person.Do("GET /sinks", nil).Has(testbed.J{"sinks.#": sinks})
			b.Person.Do("GET /connections", nil).Has(testbed.J{"connections.#": connections})
		}
		shown := b.Submit(path, form).Displays(http.StatusBadRequest, "options.topic").Raw
		form.Set("options.topic", "alerts")
		ntfy.Status(http.StatusUnauthorized)
		shown += b.Submit(path, form).Displays(http.StatusBadRequest, "the test failed (http_401)").Raw
		holds(0, 0)

		ntfy.Status(http.StatusOK)
		b.Submit(path, form).Displays(http.StatusSeeOther)
		if got := ntfy.Nth(2).Header.Get("Authorization"); got != "Bearer "+token {
			t.Errorf("the test was sent with %q", got)
		}
		shown += b.Submit(path, form).Displays(http.StatusConflict, "a sink named phone").Raw
		holds(1, 1)

		// A failure on a connection that was there before leaves it be.
		ntfy.Status(http.StatusUnauthorized)
		second := url.Values{"name": {"desk"}, "_via": {b.Person.Do("GET /connections", nil).Str("connections.0.id")}, "options.topic": {"desk"}, "test": {"true"}}
		b.Submit(path, second).Displays(http.StatusBadRequest, "the test failed")
		holds(1, 1)
		second.Del("test")
		b.Submit(path, second).Displays(http.StatusSeeOther)
		holds(2, 1)

		// The name of a deleted sink is free, though its connection stays.
		b.Person.Do("DELETE /sinks/phone", nil).OK()
		form.Del("test")
		b.Submit(path, form).Displays(http.StatusSeeOther)
		shown += b.Get("/settings/notifications").Displays(http.StatusOK).Raw + b.Get("/settings/notifications/connections").Displays(http.StatusOK, "phone-2").Raw
		if strings.Contains(shown+bed.Logs(), token) {
			t.Error("the token was shown or logged")
		}
	})
}

func TestBlankingASinksLastOptionClearsIt(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		b := bed.Start().Owner().AsGuest()
		b.Submit("/settings/notifications/sinks", url.Values{
			"name": {"team"}, "_via": {"apprise"}, "account_key": {testbed.NewReceiver(t).URL}, "options.config_key": {"key"}, "options.tag": {"all"},
			"login": {"ann:password"},
		}).Displays(http.StatusSeeOther)
		b.Submit("/do/change_sink", url.Values{"name": {"team"}, "options.config_key": {""}, "options.tag": {""}}).Displays(http.StatusSeeOther)
		b.Person.Do("GET /sinks", nil).Has(testbed.J{"sinks.0.options.tag": nil, "sinks.0.has_config_key": true})

		b.Get("/settings/notifications/connections").Displays(http.StatusOK, "With a login", "Replace the login")
		b.Submit("/do/rotate_connection", url.Values{"name": {"team"}, "remove_login": {"true"}}).Displays(http.StatusSeeOther)
		b.Person.Do("GET /connections", nil).Has(testbed.J{"connections.0.has_login": nil})
		b.Submit("/do/rotate_connection", url.Values{"name": {"team"}, "login": {"ann:other"}}).Displays(http.StatusSeeOther)
		b.Person.Do("GET /connections", nil).Has(testbed.J{"connections.0.has_login": true})
	})
}

func TestQuietHoursAreSetAndSeenOnTheBoard(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		b := bed.Start().Owner().AsGuest()
		b.Submit("/settings/notifications/sinks", url.Values{
			"name": {"phone"}, "_via": {"ntfy"}, "account_key": {testbed.NewReceiver(t).URL}, "options.topic": {"alerts"},
			"quiet_hours": {"", "TZ=UTC 07:00-09:00"}, "quiet_except": {"high"},
		}).Displays(http.StatusSeeOther)
		b.Person.Do("POST /endpoints/"+b.Person.Vend(testbed.J{}).Slug+"/notify", testbed.J{"title": "news"}).OK()
		testbed.Eventually(t, "it is held", func() bool { return bed.Count(`SELECT COUNT(*) FROM notifications WHERE quiet`) == 1 })
		b.Get("/settings/notifications").Displays(http.StatusOK, "Quiet hours end", "07:00-09:00", "except high severity")
		b.Get("/settings/notifications/log").Displays(http.StatusOK, "Held for quiet hours")
		b.Get("/").Displays(http.StatusOK, "Quiet hours on phone", "1 alert held")

		b.Submit("/do/change_sink", url.Values{"name": {"phone"}, "quiet_hours": {""}, "quiet_except": {""}}).Displays(http.StatusSeeOther)
		b.Person.Do("GET /sinks", nil).Has(testbed.J{"sinks.0.quiet_hours": nil, "sinks.0.quiet_except": nil})
	})
}
