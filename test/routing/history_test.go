package routing_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestEventsPageAcrossQueuesAndDispositions(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.target("builder", "builds")
		var all, agents []string
		for range 3 {
			for i, action := range []J{{"queue": "inbox"}, {"queue": "reviews"}, {"drop": true}, {"queue": "builds"}, {"quarantine": true}} {
				r.always(action)
				r.send(pr("opened", 1)).OK()
				if all = slices.Insert(all, 0, r.lastEvent().Str("id")); i < 3 {
					agents = slices.Insert(agents, 0, all[0])
				}
			}
			r.Advance(time.Millisecond)
		}
		pages := func(want []string, page func(cursor string) testbed.Answer) {
			t.Helper()
			var got []string
			for cursor := ""; len(got) == 0 || cursor != ""; {
				list := page(cursor).Has(J{"events.0.webhook_id": r.id})
				for _, id := range list.Get("events.#.id").Array() {
					got = append(got, id.Str)
				}
				if cursor = list.Str("next_cursor"); t.Failed() {
					return
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("the pages hold %v, want %v", got, want)
			}
		}
		for query, want := range map[string][]string{
			"webhook_id=" + r.id: all, "endpoint=" + r.endpoint.Slug: all,
			"disposition=quarantined": {all[0], all[5], all[10]}, "disposition=dropped&webhook_id=" + r.id: {all[2], all[7], all[12]},
		} {
			pages(want, func(cursor string) testbed.Answer {
				return r.owner.Do("GET /events?limit=2&cursor="+cursor+"&"+query, nil)
			})
		}
		pages(agents, func(cursor string) testbed.Answer {
			return r.call("list_webhook_events", J{"limit": 2, "cursor": cursor})
		})
	})
}

func TestRefusalsAreCountedByCauseAndHoldNothingOfTheSenders(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.send(pr("opened", 1)).OK()
		for _, s := range []*testbed.Server{r.front, r.back} {
			r.sendTo(s, strangersIssue, "X-Hub-Signature-256", "sha256="+marker).Refused("unauthorized")
			r.sendTo(s, strangersIssue, "Content-Encoding", marker).Refused("invalid_argument")
			testbed.Send(t, http.MethodPost, s.LocalURL+r.path+"/"+marker, marker).Refused("not_found")
			testbed.Send(t, http.MethodGet, s.LocalURL+r.path, nil).Refused("invalid_argument")
			r.send(pr("opened", 1)).OK()
			r.Advance(time.Second)
		}
		list := r.call("list_webhook_events", J{"limit": 1}).Has(J{
			"refusals.#.count": []int{2, 2, 2, 2}, "refusals.0.from": "127.0.0.1", "refusals.0.webhook_id": r.id,
		})
		signature := list.Get(`refusals.#(code=="unauthorized")`)
		if !strings.Contains(signature.Get("cause").Str, "X-Hub-Signature-256") || signature.Get("last_at").Time().Sub(signature.Get("first_at").Time()) != time.Second {
			t.Errorf("the refusal is %s", signature.Raw)
		}
		if strings.Contains(list.Raw+r.Logs(), marker) {
			t.Errorf("the sender's text is in the log, or in %s", list.Raw)
		}
		r.call("list_webhook_events", J{"cursor": list.Str("next_cursor")}).Has(J{"refusals": nil})
		r.owner.Vend(J{"name": "sibling"}).Connect().Call("list_webhook_events", nil).Has(J{"refusals": nil})
		r.Advance(pastRetention)
		r.call("list_webhook_events", nil).Has(J{"refusals": nil})
	})
}

// A cause that held a number would let anyone add a row with each request.
func TestACauseIsTheSameWhateverItsNumbers(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.newWebhook(J{"source_type": "standard"})
		for hours := range 3 {
			stamp := strconv.FormatInt(r.Clock.Now().Add(-time.Duration(hours+1)*time.Hour).Unix(), 10)
			r.sendTo(r.front, delivery{}, "Webhook-Id", "d1", "Webhook-Timestamp", stamp, "Webhook-Signature", "v1,AAAA").Refused("unauthorized")
		}
		r.call("list_webhook_events", nil).Has(J{"refusals.#.count": []int{3}})

		r.newWebhook(J{"source_type": "generic"})
		limited := 0
		for limited < 3 {
			if r.sendTo(r.front, delivery{}).Code == "rate_limited" {
				limited++
				r.Advance(100 * time.Millisecond)
			}
		}
		r.call("list_webhook_events", nil).Has(J{"refusals.#.count": []int{3}, "refusals.0.code": "rate_limited"})
	}, testbed.Settings{"WEBHOOK_RATE_RPS": "1"})
}

const dictated = "8f742231b10e8888abcd99aaabbb85a5"

func hexMAC(text string) string {
	mac := hmac.New(sha256.New, []byte(dictated))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func TestASenderThatDictatesItsSecretGetsTheAnswerItNeeds(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		post := func(body string, headers ...string) testbed.Answer {
			return testbed.Send(t, http.MethodPost, r.back.LocalURL+r.path, body, headers...)
		}
		slack := func(body string) testbed.Answer {
			now := strconv.FormatInt(r.Clock.Now().Unix(), 10)
			return post(body, "X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+hexMAC("v0:"+now+":"+body))
		}
		linear := func(body string) testbed.Answer {
			return post(body, "Linear-Event", "Issue", "Linear-Delivery", "d1", "Linear-Signature", hexMAC(body))
		}
		for _, c := range []struct {
			source, body string
			send         func(string) testbed.Answer
		}{
			{"linear", `{"action":"create","type":"Issue","data":{"id":"1","identifier":"ENG-1","title":"Fix"}}`, linear},
			{"slack", `{"type":"event_callback","event_id":"Ev1","event":{"type":"app_mention","user":"U1","text":"Fix"}}`, slack},
		} {
			r.newWebhook(J{"source_type": c.source})
			r.change(nil).Has(J{"needs_secret": true})
			c.send(c.body).Refused("unauthorized", "no secret yet")
			r.call("rotate_webhook", nil).Refused("invalid_argument", "signing_secret")
			r.call("rotate_webhook", J{"signing_secret": dictated + "\n"}).Has(J{"needs_secret": nil, "signing_secret": nil, "previous_secret_valid_until": nil})
			for _, created := range []bool{true, false} {
				if a := c.send(c.body).Has(J{"todos.0.created": created, "verified": true}); a.Status != http.StatusOK {
					t.Errorf("%s is answered with %d", c.source, a.Status)
				}
			}
		}

		r.change(J{"events": []string{"app_mention"}}).OK()
		for range 2 {
			if a := slack(`{"type":"url_verification","challenge":"3eZbrw1a"}`); a.Status != http.StatusOK || a.Raw != "3eZbrw1a" || !strings.HasPrefix(a.Header.Get("Content-Type"), "text/plain") {
				t.Errorf("the challenge is answered with %d %q %v", a.Status, a.Raw, a.Header)
			}
		}
		post(`{"type":"url_verification","challenge":"3eZbrw1a"}`).Refused("unauthorized")
		r.rows(2, "todos")
	})
}
