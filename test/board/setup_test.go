package board_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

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
		b := bed.Start().Owner().AsGuest()
		b.Get("/endpoints").Displays(http.StatusOK, "Create an endpoint")
		for i := range 26 {
			b.Person.Do("POST /endpoints", testbed.J{"name": "agent " + strconv.Itoa(i)}).OK()
		}
		if rows := strings.Count(b.Get("/endpoints").Displays(http.StatusOK, `rel="next"`).Raw, `class="title"`); rows != 25 {
			b.T.Errorf("the first page has %d rows", rows)
		}
		b.Get("/endpoints?name=agent+7").Displays(http.StatusOK, ">agent 7")
		b.Get("/endpoints?name=nobody").Displays(http.StatusOK, "has that name")
	})
}

func TestAPlainMemberSeesTheSetUpButNoHooksAndNoControlButPause(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server, receiver := bed.Start(), testbed.NewReceiver(t)
		admin, member := server.Owner().AsGuest(), server.Owner().AsGuest()
		team := admin.Person.Do("POST /teams", testbed.J{"name": "ops"}).OK().Str("slug")
		member.Person.Do("POST /invitations/accept", testbed.J{"invitation": admin.Person.Do("POST /teams/"+team+"/invitations", nil).OK().Str("url")}).OK()
		base := "/t/" + team + "/"
		e := admin.Person.Do("POST /endpoints", testbed.J{"team": team, "name": "shared", "webhook": testbed.J{"source_type": "slack"}}).OK()
		admin.Person.Do("POST /endpoints/shared/hooks", testbed.J{"team": team, "url": receiver.URL + "/wake?key=hidden"}).OK()
		webhook := "webhooks/" + e.Str("webhook.id")

		for _, path := range []string{"endpoints", "endpoints/" + e.Str("slug"), webhook, webhook + "/rules"} {
			if page := admin.Get(base+path).Displays(http.StatusOK, "shared").Raw; strings.Contains(page, "key=hidden") {
				t.Errorf("%s shows the hook's query", path)
			}
			page := member.Get(base+path).Displays(http.StatusOK, "shared").Raw
			if strings.Contains(page, ">Pause<") {
				page = strings.Replace(page, `action="do/change_endpoint"`, "", 1)
			}
			for _, word := range []string{"/wake", `action="do/`, "data-open", "button primary"} {
				if strings.Contains(page, word) {
					t.Errorf("%s shows a member %s", path, word)
				}
			}
		}
		member.Submit(base+webhook+"/rules", url.Values{"text": {"rules: []"}}).Displays(http.StatusForbidden)
		member.Submit(base+webhook+"/rules/test", url.Values{"text": {"rules: []"}}).Displays(http.StatusForbidden)
		member.Submit(base+"settings/notifications/sinks", url.Values{"name": {"x"}, "_via": {"ntfy"}, "account_key": {receiver.URL}}).Displays(http.StatusForbidden)
		for _, page := range []string{"", "/digests", "/connections", "/log"} {
			admin.Get(base + "settings/notifications" + page).Displays(http.StatusOK)
			member.Get(base + "settings/notifications" + page).Displays(http.StatusForbidden)
		}
	})
}

func TestAWebhooksLastEventLeadsToItsOwnEvents(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		g := bed.Start().Owner().AsGuest()
		var webhook string
		for _, name := range []string{"neighbour", "own"} {
			e := g.Person.Do("POST /endpoints", testbed.J{"name": name, "webhook": testbed.J{"source_type": "generic"}}).OK()
			testbed.Send(t, http.MethodPost, e.Str("webhook.ingest_url"), testbed.J{"title": "from " + name}).OK()
			webhook = e.Str("webhook.id")
		}
		link := regexp.MustCompile(`(?s)Last event.*?href="([^"]*)`).FindStringSubmatch(g.Get("/webhooks/"+webhook).Displays(http.StatusOK, "Last event").Raw)[1]
		if strings.Contains(g.Get("/"+link).Displays(http.StatusOK, "from own").Raw, "from neighbour") {
			t.Errorf("%s lists another webhook's events", link)
		}
	})
}
