package board_test

import (
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/testbed"
)

// setupBrowser is a signed-in browser without the script.
type setupBrowser struct {
	testbed.Owner
	// base ends in a slash, and may be a team's.
	base, cookie string
}

func signInSetup(o testbed.Owner) setupBrowser {
	o.T.Helper()
	link := o.Do("POST /sign_in_links", nil).OK().Str("url")
	cookies := (&http.Response{Header: testbed.Send(o.T, http.MethodPost, link, nil).Header}).Cookies()
	return setupBrowser{o, o.URL + "/", cookies[0].Name + "=" + cookies[0].Value}
}

// send gets a page, or posts a form's names and values. The answer must have
// the status and each of the words. It returns the answer with its entities decoded.
func (b setupBrowser) send(path string, form url.Values, status int, words ...string) string {
	b.T.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	a := testbed.Send(b.T, method, b.base+path, form.Encode(), "Cookie", b.cookie, "Content-Type", "application/x-www-form-urlencoded")
	text := html.UnescapeString(a.Raw)
	if a.Status != status {
		b.T.Fatalf("%s: status %d, want %d: %s", path, a.Status, status, text)
	}
	for _, word := range words {
		if !strings.Contains(text, word) {
			b.T.Errorf("%s: %q is not in: %s", path, word, text)
		}
	}
	return text
}

func TestAVendMakesItsWebhookOrLeavesNothingLive(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		vend := func(webhook testbed.J) testbed.Answer {
			return o.Do("POST /endpoints", testbed.J{"name": "a", "queues": []string{"first", "second"}, "webhook": webhook})
		}
		vend(testbed.J{"source_type": "github"}).Refused("invalid_argument", "trusted_actors")
		o.Do("GET /endpoints?revoked=true", nil).Has(testbed.J{"endpoints.#": 0})
		vend(testbed.J{"source_type": "generic", "target_queue": "third"}).Refused("forbidden", "target_queue")
		o.Do("GET /endpoints", nil).Has(testbed.J{"endpoints.#": 0})

		made := vend(testbed.J{"source_type": "generic"}).Has(testbed.J{"webhook.target_queue": "first"})
		testbed.Send(t, http.MethodPost, made.Str("webhook.ingest_url"), "{}").Has(testbed.J{"todos.0.queue": "first"})
	})
}

func TestEndpointsArePagedAndFoundByName(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		b := signInSetup(bed.Start().Owner())
		b.send("endpoints", nil, http.StatusOK, "Create an endpoint")
		for i := range 26 {
			b.Do("POST /endpoints", testbed.J{"name": "agent " + strconv.Itoa(i)}).OK()
		}
		if rows := strings.Count(b.send("endpoints", nil, http.StatusOK, `rel="next"`), `class="title"`); rows != 25 {
			b.T.Errorf("the first page has %d rows", rows)
		}
		b.send("endpoints?name=agent+7", nil, http.StatusOK, ">agent 7<")
		b.send("endpoints?name=nobody", nil, http.StatusOK, "has that name")
	})
}

func TestAPlainMemberSeesTheSetUpButNoHooksAndNoControls(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server, receiver := bed.Start(), testbed.NewReceiver(t)
		admin, member := signInSetup(server.Owner()), signInSetup(server.Owner())
		team := admin.Do("POST /teams", testbed.J{"name": "ops"}).OK().Str("slug")
		member.Do("POST /invitations/accept", testbed.J{"invitation": admin.Do("POST /teams/"+team+"/invitations", nil).OK().Str("url")}).OK()
		admin.base += "t/" + team + "/"
		member.base = admin.base
		e := admin.Do("POST /endpoints", testbed.J{"team": team, "name": "shared", "webhook": testbed.J{"source_type": "slack"}}).OK()
		admin.Do("POST /endpoints/shared/hooks", testbed.J{"team": team, "url": receiver.URL + "/wake?key=hidden"}).OK()
		webhook := "webhooks/" + e.Str("webhook.id")

		for _, path := range []string{"endpoints", "endpoints/" + e.Str("slug"), webhook, webhook + "/rules"} {
			if page := admin.send(path, nil, http.StatusOK, "shared"); strings.Contains(page, "key=hidden") {
				t.Errorf("%s shows the hook's query", path)
			}
			page := member.send(path, nil, http.StatusOK, "shared")
			for _, word := range []string{"/wake", `action="do/`, "data-open", "button primary"} {
				if strings.Contains(page, word) {
					t.Errorf("%s shows a member %s", path, word)
				}
			}
		}
		member.send(webhook+"/rules", url.Values{"text": {"rules: []"}}, http.StatusForbidden)
		member.send(webhook+"/rules/test", url.Values{"text": {"rules: []"}}, http.StatusForbidden)
		member.send("settings/notifications/sinks", url.Values{"name": {"x"}, "_via": {"ntfy"}, "_url": {receiver.URL}}, http.StatusForbidden)
		for _, page := range []string{"", "/digests", "/connections", "/log"} {
			admin.send("settings/notifications"+page, nil, http.StatusOK)
			member.send("settings/notifications"+page, nil, http.StatusForbidden)
		}
	})
}
