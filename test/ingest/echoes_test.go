package ingest_test

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

const vendorsSecret = "what-the-vendor-shows"

func vendorsDigest(signed string) []byte {
	mac := hmac.New(sha256.New, []byte(vendorsSecret))
	mac.Write([]byte(signed))
	return mac.Sum(nil)
}

func (s site) vendorsWebhook(source string, fields ...J) sender {
	return s.webhook(source, append(fields, J{"signing_secret": vendorsSecret})...)
}

// slack sends an event in the channel C1 to an app whose bot is U9, under a new id.
func (w sender) slack(event J) testbed.Answer {
	body := string(testbed.Bytes(J{
		"type": "event_callback", "event_id": rand.Text(), "event": testbed.With(J{"type": "message", "channel": "C1"}, event),
		"authorizations": []J{{"user_id": "U9", "is_bot": true}},
	}, false))
	now := strconv.FormatInt(w.bed.Clock.Now().Unix(), 10)
	return w.post(body, "X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+hex.EncodeToString(vendorsDigest("v0:"+now+":"+body))).OK()
}

func TestOneSlackMessageMakesOneTodo(t *testing.T) {
	var (
		message = J{"user": "U1", "text": "<@U9> look", "ts": "1.5"}
		mention = testbed.With(message, J{"type": "app_mention"})
		revised = testbed.With(message, J{"text": "<@U9> look again", "edited": J{"user": "U1", "ts": "2.0"}})
		edit    = J{"subtype": "message_changed", "ts": "2.1", "message": revised, "previous_message": message}
		preview = J{"subtype": "message_changed", "ts": "2.2", "previous_message": message,
			"message": testbed.With(message, J{"attachments": []J{{"from_url": "https://example.com"}}})}
		deletion = J{"subtype": "message_deleted", "ts": "2.3", "deleted_ts": "1.5", "previous_message": revised}
		answer   = J{"user": "U9", "text": "On it", "ts": "3.5", "thread_ts": "1.5"}
		followUp = J{"user": "U1", "text": "and this", "ts": "4.5", "thread_ts": "1.5"}
	)
	type step struct {
		event J
		// stage is the last of its trace, and makes is set if it makes a todo.
		stage string
		makes bool
	}
	eachSite(t, func(t *testing.T, s site) {
		s = s.sibling(J{"queues": []string{"inbox", "mentions"}})
		forMentions := func(action J) J { return J{"id": "mentions", "expr": `.kind == "app_mention"`, "action": action} }
		for name, c := range map[string]struct {
			events []string
			rules  J
			steps  []step
		}{
			"every echo": {steps: []step{
				{message, "default", true}, {mention, "echo", false}, {preview, "echo", false}, {answer, "reply", false}, {edit, "echo", false},
				{testbed.With(mention, revised), "echo", false}, {deletion, "echo", false}, {followUp, "default", true},
			}},
			"a filtered copy": {events: []string{"app_mention"}, steps: []step{{message, "events", false}, {mention, "default", true}}},
			"a copy that a rule drops": {rules: J{"rules": []J{forMentions(J{"queue": "inbox"})}, "default_action": J{"drop": true}},
				steps: []step{{message, "default", false}, {mention, "rule", true}}},
			"two queues": {rules: J{"rules": []J{forMentions(J{"queue": "mentions"})}}, steps: []step{{message, "default", true}, {mention, "rule", true}}},
			"edits by name": {events: []string{"message", "message.message_changed"},
				steps: []step{{message, "default", true}, {edit, "default", true}, {deletion, "echo", false}}},
		} {
			w := s.vendorsWebhook("slack", trusting("U1"), J{"events": append([]string{}, c.events...)})
			if c.rules != nil {
				s.Owner.Do("PUT /webhooks/"+w.id+"/rules", c.rules).OK()
			}
			for i, step := range c.steps {
				receipt := w.slack(step.event)
				stage := s.Owner.Do("GET /events?webhook_id="+w.id, nil).OK().Str("events.0.trace|@reverse|0.stage")
				if receipt.Get("todos.0.created").Bool() != step.makes || receipt.Get("quarantined").Bool() || stage != step.stage {
					t.Errorf("%s, step %d: got %s at the stage %s", name, i+1, receipt.Raw, stage)
				}
			}
			s.Owner.Do("DELETE /webhooks/"+w.id, nil).OK()
		}

		// Slack sends the two copies at the same moment.
		w, before := s.vendorsWebhook("slack"), s.bed.Count(`SELECT COUNT(*) FROM todos`)
		var both sync.WaitGroup
		for i := range 5 {
			for _, event := range []J{message, mention} {
				both.Go(func() { w.slack(testbed.With(event, J{"ts": strconv.Itoa(i) + ".7"})) })
			}
		}
		both.Wait()
		if made := s.bed.Count(`SELECT COUNT(*) FROM todos`) - before; made != 5 {
			t.Errorf("5 messages made %d todos", made)
		}

		w = s.vendorsWebhook("slack", trusting("U2"))
		w.slack(message).Has(J{"quarantined": true})
		w.slack(mention).Has(J{"quarantined": true})
		held := s.Owner.Do("GET /events?webhook_id="+w.id, nil).OK()
		s.Owner.Do("POST /events/"+held.Str("events.1.id")+"/release", nil).Has(J{"todos.#": 1})
		s.Owner.Do("POST /events/"+held.Str("events.0.id")+"/release", nil).Has(J{"todos.#": 0, "disposition": "dropped"})
		s.Owner.Do("POST /events/"+held.Str("events.0.id")+"/replay", nil).Has(J{"todos.#": 1})

		s.bed.Advance(31 * 24 * time.Hour)
		if left := s.bed.Count(`SELECT COUNT(*) FROM messages`); left != 0 {
			t.Errorf("%d messages are remembered past the retention", left)
		}
	})
}

func TestSentrysBodyIsARepeatOnlyWhileItRetries(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		const body = `{"action":"assigned","actor":{"id":7},"data":{"issue":{"id":"9","title":"Boom"}}}`
		w := s.vendorsWebhook("sentry")
		for range 2 {
			assign := func() testbed.Answer {
				return w.post(body, "Sentry-Hook-Resource", "issue", "Sentry-Hook-Signature", hex.EncodeToString(vendorsDigest(body)))
			}
			id := created(t, assign())
			s.bed.Advance(16 * time.Minute)
			repeats(t, assign(), id)
			s.bed.Advance(15 * time.Minute)
		}
		s.stores(2, 2)
	})
}

func TestShopifysHeadersMayLackTheirPrefix(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		const body = `{"topic":"Order","action":"create","data":{"order":{"id":"gid://shopify/Order/7"}}}`
		w := s.vendorsWebhook("shopify", J{"events": []string{"orders/create"}})
		headers := []string{"Shopify-Hmac-Sha256", base64.StdEncoding.EncodeToString(vendorsDigest(body)), "Shopify-Topic", "Order", "Shopify-Webhook-Id", "d1"}
		id := created(t, w.post(body, headers...))
		repeats(t, w.post(body, headers...), id)
		unauthorized(t, w.post(body+" ", headers...))
	})
}
