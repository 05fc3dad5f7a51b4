package sinks_test

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/test/testbed"
)

// said is the title, the text and the link of an agent's message.
func (r rig) said(words string) (title, text, link string) {
	link = board + "/endpoints/" + r.endpoint.Slug
	return "Message · " + r.endpoint.Slug, r.endpoint.Slug + " says: “" + words + "”\nBoard: " + link, link
}

func TestWhatGotifyIsSent(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		gotify := newGotify(t)
		r.add("phone", "gotify", gotify.URL, "first", nil)
		const words = "![](https://images.example/a.png) <b>&</b>"
		title, text, link := r.said(words)
		for i, c := range []struct {
			severity   string
			priorities J
			want       int
		}{
			{"low", nil, 2}, {"normal", nil, 5}, {"high", nil, 8},
			{"low", J{"low": 0}, 0}, {"normal", J{"low": 0}, 5}, {"high", J{"high": 10}, 10},
		} {
			r.Do("PATCH /sinks/phone", J{"options": J{"priorities": c.priorities}}).OK()
			r.say(words, c.severity)
			gotify.nth(i+1).is(t, "POST /message", J{
				"title": title, "message": text, "priority": c.want, "extras": J{"client::notification": J{"click": J{"url": link}}},
			})
			r.latest("phone").Has(J{"state": "sent"})
		}
		gotify.got(6)
	})
}

func TestWhatAppriseIsSent(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		apprise := newApprise(t)
		r.add("chat", "apprise", apprise.URL, "", J{"config_key": "ops"})
		title, text, _ := r.said("look")
		for i, c := range []struct {
			severity string
			types    J
			want     string
		}{
			{"low", nil, "info"}, {"normal", nil, "warning"}, {"high", nil, "failure"},
			{"low", J{"low": "success"}, "success"}, {"high", J{"low": "success"}, "failure"},
		} {
			r.Do("PATCH /sinks/chat", J{"options": J{"types": c.types}}).Has(J{"has_config_key": true, "options.config_key": nil})
			r.say("look", c.severity)
			apprise.nth(i+1).is(t, "POST /notify/ops", J{"title": title, "body": text, "type": c.want, "format": "text"})
			r.latest("chat").Has(J{"state": "sent"})
		}
		r.Do("PATCH /sinks/chat", J{"options": J{"config_key": "tagged", "tag": "night"}}).OK()
		r.say("look", "high")
		apprise.nth(6).is(t, "POST /notify/tagged", J{"title": title, "body": text, "type": "failure", "format": "text", "tag": "night"})

		r.Do("DELETE /sinks/chat", nil).OK()
		r.add("urls", "apprise", apprise.URL, " pover://user@token?sound=bike,\r\ntgram://1:a/2?to=3,4\n", nil)
		r.say("look", "high")
		apprise.nth(7).is(t, "POST /notify", J{
			"title": title, "body": text, "type": "failure", "format": "text", "urls": "pover://user@token?sound=bike, tgram://1:a/2?to=3,4",
		})
	})
}

func TestApprises204IsNeverSent(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		apprise := newApprise(t)
		neverSent := func(name string) {
			r.say("look at "+name, "high")
			r.bed.Advance(10 * time.Minute)
			r.latest(name).Has(J{"state": "undeliverable", "last_error": "http_204", "attempts": 1})
			if got := r.test(name).Has(J{"ok": false, "error": "http_204"}); !strings.Contains(got.Str("detail"), "sent nothing") {
				t.Errorf("the test says %s", got.Raw)
			}
			r.Do("GET /sinks", nil).Has(J{"sinks.#.last_sent_at": []string{}, "sinks.#.last_error": []string{"http_204"}})
		}
		// One at a time, or each would be told that the other is failing.
		r.add("unusable", "apprise", apprise.URL, "slack://short", nil)
		neverSent("unusable")
		r.Do("DELETE /sinks/unusable", nil).OK()
		r.add("unknown", "apprise", apprise.URL, "", J{"config_key": "mistyped"})
		neverSent("unknown")
		apprise.got(4)

		r.Do("PATCH /sinks/unknown", J{"options": J{"config_key": "ops"}}).OK()
		r.settle()
		r.latest("unknown").Has(J{"state": "sent"})
	})
}

func TestApprises424IsTriedThreeTimes(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		apprise := newApprise(t)
		r.add("flaky", "apprise", apprise.URL, "", J{"config_key": "flaky"})
		r.add("untagged", "apprise", apprise.URL, "", J{"config_key": "tagged"})
		r.say("look", "high")
		for i, state := range []string{"pending", "pending", "partial", "partial"} {
			for _, name := range []string{"flaky", "untagged"} {
				r.latest(name).Has(J{"state": state, "last_error": "http_424", "attempts": min(i+1, 3)})
			}
			r.bed.Advance(10 * time.Minute)
			r.settle()
		}
		apprise.got(6)
		if got := r.test("flaky").Has(J{"ok": false}); !strings.Contains(got.Str("detail"), "not confirmed") {
			t.Errorf("the test says %s", got.Raw)
		}
	})
}

func TestWhichAnswersAreTriedAgain(t *testing.T) {
	r, elsewhere := onSQLite(t), testbed.NewReceiver(t)
	states := map[int]string{
		408: "pending", 429: "pending", 500: "pending", 503: "pending",
		204: "undeliverable", 307: "undeliverable", 400: "undeliverable", 401: "undeliverable", 424: "undeliverable",
	}
	for status := range states {
		service := testbed.NewReceiver(t)
		service.Handle(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL)
			w.WriteHeader(status)
		})
		r.add(strconv.Itoa(status), "gotify", service.URL, "first", nil)
	}
	r.say("look", "high")
	for status, state := range states {
		r.latest(strconv.Itoa(status)).Has(J{"state": state, "last_error": "http_" + strconv.Itoa(status)})
	}
	if len(elsewhere.Calls()) > 0 {
		t.Error("a redirect was followed")
	}
}

func TestAGotifyClientsTokenIsNamed(t *testing.T) {
	r, gotify := onSQLite(t), newGotify(t)
	r.add("phone", "gotify", gotify.URL, "gtfya.application", nil)
	for _, token := range []string{"gtfyc.client", " gtfyc.client\n", "C0123456789.-_a"} {
		r.connect("client", "gotify", gotify.URL, token).Refused("invalid_argument", "Gotify client")
		r.Do("POST /connections/phone/rotate", J{"secret": token}).Refused("invalid_argument", "Gotify client")
	}
	// One that is stored already is named by the probe, which connection test and doctor share.
	kind, _ := sink.Lookup("gotify")
	got := kind.Probe(t.Context(), nil, sink.Account{BaseURL: gotify.URL, Secret: "gtfyc.client"})
	if got.Outcome != sink.Refused || got.Class != "wrong_secret" || !strings.Contains(got.Advice, "Gotify client") {
		t.Errorf("the probe says %+v", got)
	}
}

func TestAConnectionIsTestedInSilence(t *testing.T) {
	r, gotify, apprise := onSQLite(t), newGotify(t), newApprise(t)
	r.connect("good", "gotify", gotify.URL, "first").OK()
	r.probe("good").Has(J{"ok": true})
	gotify.nth(1).is(t, "POST /message", J{})
	r.connect("bad", "gotify", gotify.URL, "unknown").OK()
	r.probe("bad").Has(J{"ok": false, "error": "http_401"})

	r.connect("chat", "apprise", apprise.URL, "pover://user@token").OK()
	r.probe("chat").Has(J{"ok": true})
	if got := apprise.nth(1); !regexp.MustCompile(`^GET /json/urls/\w+\?privacy=1$`).MatchString(got.line) || got.body.Exists() {
		t.Errorf("Apprise got %s %s", got.line, got.body)
	}
	r.connect("no-path", "apprise", strings.TrimSuffix(apprise.URL, subPath), "").OK()
	r.probe("no-path").Has(J{"ok": false, "error": "http_404"})
}
