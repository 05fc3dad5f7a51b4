package ingest_test

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestASecretIsShownOnce(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		github, standard, generic := s.webhook("github"), s.webhook("standard"), s.webhook("generic")
		if generic.secret != "" {
			t.Errorf("a generic webhook has the signing secret %s", generic.secret)
		}
		for _, w := range []sender{github, standard, generic} {
			created(t, w.send("{}", "Referer", w.url))
		}
		unauthorized(t, github.post("{}"))

		list := s.agent.Call("list_webhooks", nil).Has(J{"webhooks.#": 3})
		for w, mode := range map[sender]string{github: "signed", standard: "signed", generic: "token"} {
			entry := `webhooks.#(webhook_id=="` + w.id + `").`
			list.Has(J{entry + "source_type": w.source, entry + "trust_mode": mode, entry + "target_queue": "inbox"})
		}
		seen := list.Raw + s.Owner.Do("GET /endpoints/"+s.Slug+"/webhooks", nil).Has(J{"webhooks.#": 3}).Raw + s.lastEvent().Raw + s.bed.Logs()
		for _, secret := range []string{github.secret, standard.secret, path.Base(generic.url)} {
			if strings.Contains(seen, secret) {
				t.Errorf("%s is shown again", secret)
			}
		}
	})
}

func TestABadWebhookIsRefusedByItsField(t *testing.T) {
	eachSite(t, func(_ *testing.T, s site) {
		s = s.sibling(J{"queues": []string{"inbox", "reviews"}})
		for _, c := range []struct {
			field string
			args  J
		}{
			{"source_type", J{"target_queue": "inbox"}},
			{"source_type", J{"target_queue": "inbox", "source_type": "pigeon"}},
			{"target_queue", J{"source_type": "generic"}},
			{"signing_secret", J{"target_queue": "inbox", "source_type": "generic", "signing_secret": "never checked"}},
			{"signing_secret", J{"target_queue": "inbox", "source_type": "standard", "signing_secret": "whsec_not base64"}},
			{"trusted_actors", J{"target_queue": "inbox", "source_type": "generic", "trusted_actors": J{"logins": []string{trusted}}}},
			{"trusted_actors", J{"target_queue": "inbox", "source_type": "github", "trusted_actors": J{"logins": []string{"acme/team"}}}},
		} {
			s.agent.Call("create_webhook", c.args).Refused("invalid_argument", c.field)
		}
		s.agent.Call("create_webhook", J{"source_type": "generic", "target_queue": "ungranted"}).Refused("forbidden", "target_queue")
		s.agent.Call("list_webhooks", nil).Has(J{"webhooks": []J{}})
	})
}

func TestTheCeilingHoldsUnderARace(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		args := J{"source_type": "generic", "target_queue": "inbox"}
		answers := make([]testbed.Answer, 12)
		var callers sync.WaitGroup
		for i := range answers {
			callers.Go(func() { answers[i] = s.agent.Call("create_webhook", args) })
		}
		callers.Wait()
		refusals := slices.DeleteFunc(answers, func(a testbed.Answer) bool { return a.Code == "" })
		if len(refusals) != 9 {
			t.Errorf("%d of 12 were refused under a ceiling of 3", len(refusals))
		}
		for _, a := range refusals {
			a.Refused("ceiling_exceeded", "SWITCHBOARD_MAX_WEBHOOKS")
		}
		s.sibling().webhook("generic")

		first := s.agent.Call("list_webhooks", nil).Has(J{"webhooks.#": 3}).Str("webhooks.0.webhook_id")
		s.agent.Call("delete_webhook", J{"webhook_id": first}).OK()
		s.agent.Call("create_webhook", args).OK()
	}, testbed.Settings{"MAX_WEBHOOKS": "3"})
}

func TestTheSenderMayDictateTheSecret(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		// GitHub's published vector, pasted with white space around the secret.
		github := s.webhook("github", J{"signing_secret": " It's a Secret to Everybody\n"})
		created(t, github.post("Hello, World!", "X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"))

		// Some senders give their secret only once they have the URL.
		const dictated = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
		minted := s.webhook("standard")
		standard := minted.given(s.agent.Call("rotate_webhook", J{"webhook_id": minted.id, "signing_secret": dictated + "\r\n"}))
		if github.secret != "" || standard.secret != "" || standard.url != minted.url {
			t.Errorf("the secrets %q and %q came back, and the URL went from %s to %s", github.secret, standard.secret, minted.url, standard.url)
		}
		standard.secret = dictated
		created(t, standard.send("{}"))

		s.agent.Call("rotate_webhook", J{"webhook_id": minted.id, "signing_secret": "whsec_not base64"}).Refused("invalid_argument", "signing_secret")
		created(t, standard.send("{}"))
		created(t, minted.send("{}"))
	})
}

func TestARotationOverlapsForADayOnEveryReplica(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		replica := s.replica()
		for source := range idHeaders {
			// The replica has seen both webhooks. It hears from the idle one
			// again only after the overlap.
			old, idle := s.webhook(source).via(replica), s.webhook(source).via(replica)
			created(t, old.send("{}"))
			created(t, idle.send("{}"))
			rotation := s.agent.Call("rotate_webhook", J{"webhook_id": old.id})
			s.agent.Call("rotate_webhook", J{"webhook_id": idle.id}).OK()
			fresh := old.given(rotation).via(replica)
			if left := rotation.Get("previous_secret_valid_until").Time().Sub(s.bed.Clock.Now()); left.Round(time.Second) != 24*time.Hour {
				t.Errorf("%s: the old secret is promised %v", source, left)
			}
			created(t, fresh.send("{}"))

			s.bed.Advance(24*time.Hour - time.Second)
			created(t, old.send("{}"))
			s.bed.Advance(2 * time.Second)
			old.shutOut()
			idle.shutOut()
			created(t, fresh.send("{}"))
		}
		s.stores(15, 15)
	})
}

func TestASecondRotationShutsOutALeakedSecretAtOnce(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		replica := s.replica()
		for source := range idHeaders {
			leaked := s.webhook(source).via(replica)
			created(t, leaked.send("{}"))
			second := leaked.given(s.agent.Call("rotate_webhook", J{"webhook_id": leaked.id})).via(replica)
			third := leaked.given(s.agent.Call("rotate_webhook", J{"webhook_id": leaked.id})).via(replica)
			leaked.shutOut()
			created(t, second.send("{}"))
			created(t, third.send("{}"))
		}
		s.stores(9, 9)
	})
}

func TestAChangeOfTrustCountsAtOnceOnEveryReplica(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("github", trusting("former")).via(s.replica())
		trust := func(login string) {
			s.agent.Call("set_trusted_actors", J{"webhook_id": w.id, "trusted_actors": J{"logins": []string{login}}}).
				Has(J{"trusted_actors.logins": []string{login}})
		}
		created(t, w.send(pullRequest("former", "former")))
		trust(trusted)
		quarantined(t, w.send(pullRequest("former", "former")))
		trust("newcomer")
		created(t, w.send(pullRequest("newcomer", "newcomer")))
		s.stores(3, 2)
	})
}

func TestNoGoodDeliveryIsRefusedWhileItsWebhookChanges(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("github", trusting(trusted)).via(s.replica())
		var receipts [4][25]testbed.Answer
		var senders sync.WaitGroup
		for i := range receipts {
			senders.Go(func() {
				for j := range receipts[i] {
					receipts[i][j] = w.send(pullRequest(trusted, trusted))
				}
			})
		}
		for i := range 15 {
			s.agent.Call("set_trusted_actors", J{"webhook_id": w.id, "trusted_actors": J{"logins": []string{trusted, "guest" + strconv.Itoa(i)}}}).OK()
		}
		senders.Wait()
		for _, run := range receipts {
			for _, receipt := range run {
				created(t, receipt)
			}
		}
		s.stores(100, 100)
	})
}

func TestADeletionClosesTheURLOnEveryReplicaAndKeepsTheWork(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		replica := s.replica()
		for source := range idHeaders {
			for _, next := range []string{"first", "second"} { // a repeat, and a new delivery
				w := s.webhook(source).via(replica)
				id := created(t, w.sendAs("first", J{"n": 1}))
				s.agent.Call("delete_webhook", J{"webhook_id": w.id}).OK()
				unknown(t, w.sendAs(next, "{}"))
				s.agent.Call("delete_webhook", J{"webhook_id": w.id}).Refused("not_found")
				s.agent.Call("rotate_webhook", J{"webhook_id": w.id}).Refused("not_found")
				s.agent.Call("claim", J{"id": id}).Has(J{"payload.n": 1})
			}
		}
		s.agent.Call("list_webhooks", nil).Has(J{"webhooks": []J{}})
		s.agent.Call("list_webhook_events", nil).Has(J{"events.#": 6})
		s.stores(6, 6)
	})
}

func TestARevocationOrAnExpiryClosesTheURLOnEveryReplica(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		replica := s.replica()
		revoked, expiring := s.webhook("github").via(replica), s.sibling(J{"ttl": "1h"}).webhook("generic").via(replica)
		created(t, revoked.send("{}"))
		s.Owner.Do("DELETE /endpoints/"+s.Slug, nil).OK()
		unknown(t, revoked.send("{}"))

		created(t, expiring.send("{}"))
		s.bed.Advance(time.Hour + time.Second)
		unknown(t, expiring.send("{}"))
		s.stores(2, 2)
	})
}

func TestANewEndpointTokenLeavesTheWebhooksOpen(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		s.Owner.Do("POST /endpoints/"+s.Slug+"/token", nil).OK()
		created(t, w.send("{}"))
	})
}

func TestEventsPageNewestFirst(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w, other := s.webhook("github", trusting(trusted)), s.webhook("generic")
		var want []string
		for i := range 7 {
			event := []string{"pull_request", "ping"}[i%2]
			accepted(t, w.sendAs(strconv.Itoa(i), pullRequest(trusted, trusted), "X-GitHub-Event", event))
			want = slices.Insert(want, 0, strconv.Itoa(i))
			quarantined(t, w.send("{}"))
			created(t, other.send("{}"))
		}
		var got []string
		args := J{"webhook_id": w.id, "limit": 3}
		for range 3 {
			page := s.agent.Call("list_webhook_events", args).OK()
			for _, deliveryID := range page.Get("events.#.delivery_id").Array() {
				got = append(got, deliveryID.Str)
			}
			args["cursor"] = page.Str("next_cursor")
		}
		if !slices.Equal(got, want) || args["cursor"] != "" {
			t.Errorf("got %v and the cursor %q, want %v and none", got, args["cursor"], want)
		}
	})
}

func TestRepeatingADictatedRotationKeepsTheOverlap(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("github")
		for range 2 {
			s.agent.Call("rotate_webhook", J{"webhook_id": w.id, "signing_secret": "the new one"}).OK()
		}
		created(t, w.send("{}"))
	})
}
