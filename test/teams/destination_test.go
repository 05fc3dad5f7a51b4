package teams_test

import (
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// routed is a team's endpoint whose webhook trusts one login and gives work orders, beside another endpoint.
type routed struct {
	admin, member testbed.Owner
	own, other    testbed.Endpoint
	webhook       testbed.Answer
}

func newRouted(bed *testbed.Bed) routed {
	founder := bed.Start().Owner().NewTeam("Ops")
	r := routed{admin: founder.Recruit("admin"), member: founder.Recruit("member")}
	r.own, r.other = founder.Vend(testbed.J{"queues": []string{"inbox", "deploy"}}), founder.Vend(testbed.J{"name": "deployer"})
	r.webhook = founder.Do("POST /endpoints/"+r.own.Slug+"/webhooks",
		testbed.J{"source_type": "github", "target_queue": "inbox", "trusted_actors": testbed.J{"logins": []string{"trusted-account"}}}).OK()
	founder.Do("PUT /webhooks/"+r.webhook.Str("id")+"/rules", testbed.J{"default_action": testbed.J{"queue": "inbox", "work_order": true}}).OK()
	return r
}

func (r routed) send(t *testing.T, login string) testbed.Answer {
	body := []byte(`{"sender":{"login":"` + login + `"}}`)
	return testbed.Send(t, http.MethodPost, r.webhook.Str("ingest_url"), body, testbed.GitHub(r.webhook.Str("signing_secret"), "star", body)...).OK()
}

func (r routed) destinations() []testbed.J {
	return []testbed.J{{"endpoint": r.other.Slug}, {"queue": "deploy"}}
}

func TestOnlyAnAdminMovesATodoAndItLosesItsWorkOrder(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := newRouted(bed)
		for _, to := range r.destinations() {
			todo := "/todos/" + r.send(t, "trusted-account").Str("todos.0.id")
			ordered := testbed.J{"work_order.trust": "signed", "endpoint": r.own.Slug, "queue": "inbox"}
			for _, stays := range []struct {
				who  testbed.Owner
				args testbed.J
			}{{r.member, nil}, {r.member, testbed.J{"endpoint": " ", "queue": nil}}, {r.admin, testbed.J{"endpoint": r.own.Slug, "queue": "inbox"}}} {
				r.admin.Do("POST "+todo+"/cancel", nil).OK()
				stays.who.Do("POST "+todo+"/retry", stays.args).Has(ordered)
			}

			r.admin.Do("POST "+todo+"/cancel", nil).OK()
			r.member.Do("POST "+todo+"/retry", to).Refused("forbidden", "the role admin")
			r.admin.Do("POST "+todo+"/retry", to).Has(to).Has(testbed.J{"work_order": nil})
			r.admin.Do("GET "+todo, nil).Has(to).Has(testbed.J{"work_order": nil})
		}
	})
}

func TestOnlyAnAdminReleasesADeliveryPastTheRules(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := newRouted(bed)
		release := func() string {
			r.send(t, "unlisted-account").Has(testbed.J{"quarantined": true})
			return "POST /events/" + r.member.Do("GET /events?disposition=quarantined", nil).OK().Str("events.0.id") + "/release"
		}
		for _, to := range r.destinations() {
			route := release()
			r.member.Do(route, to).Refused("forbidden", "the role admin")
			r.admin.Do(route, to).Has(testbed.J{"todos.#": 1})
		}
		r.member.Do(release(), nil).Has(testbed.J{"todos.0.endpoint": r.own.Slug, "todos.0.queue": "inbox"})
	})
}
