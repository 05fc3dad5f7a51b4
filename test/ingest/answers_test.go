package ingest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestEachSourceMakesATodo(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		s = s.sibling(J{"queues": []string{"inbox", "reviews"}})
		for _, c := range []struct {
			source, body, kind, title string
			verified                  bool
		}{
			{"github", pullRequest(trusted, trusted), "pull_request", "PR #482 opened in acme/api: Fix the retry loop", true},
			{"standard", `{"type":"invoice.paid","data":{"id":"in_1"}}`, "invoice.paid", "invoice.paid: in_1", true},
			{"generic", `{"type":"alert","title":"The disk\nis full"}`, "alert", "The disk is full", false},
		} {
			receipt := s.webhook(c.source, J{"target_queue": "reviews"}).send(c.body)
			receipt.Has(J{"verified": c.verified, "todos.0.queue": "reviews"})
			s.agent.Call("claim_next", nil).Has(J{
				"todo.id": created(t, receipt), "todo.queue": "reviews", "todo.source": c.source, "todo.kind": c.kind,
				"todo.title": c.title, "todo.payload": json.RawMessage(c.body), "todo.payload_size": len(c.body),
			})
		}
	})
}

func TestSvixHeadersServeAStandardWebhook(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("standard")
		headers := w.sign("msg_1", []byte("{}"))
		for i := 0; i < len(headers); i += 2 {
			headers[i] = strings.Replace(headers[i], "Webhook-", "Svix-", 1)
		}
		id := created(t, w.post("{}", headers...))
		repeats(t, w.sendAs("msg_1", "{}"), id)
	})
}

func TestABadSignatureIsRefusedAndStoresNothing(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		body := []byte(`{"title":"work"}`)
		for source, header := range map[string]string{"github": "X-Hub-Signature-256", "standard": "Webhook-Signature"} {
			w, other := s.webhook(source), s.webhook(source)
			unauthorized(t, w.post(body))
			unauthorized(t, w.post(body, other.sign("d1", body)...))
			unauthorized(t, w.post(`{"title":"worm"}`, w.sign("d1", body)...))
			unauthorized(t, w.post(string(body)+"\n", w.sign("d1", body)...))
			for _, signature := range []string{"", "sha256=", "v1,", "sha256=zz", "v1,!!", "\xff"} {
				unauthorized(t, w.sendAs("d1", body, header, signature))
			}
		}
		s.stores(0, 0)
	})
}

func TestAStandardSignatureCoversItsIDAndLastsFiveMinutes(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("standard")
		first, second := w.sign("first", nil), w.sign("second", nil)
		unauthorized(t, w.post(nil, append(w.sign("first", nil), "Webhook-Id", "another")...))
		s.bed.Advance(298 * time.Second)
		created(t, w.post(nil, first...))
		s.bed.Advance(4 * time.Second)
		unauthorized(t, w.post(nil, second...))
		s.stores(1, 1)
	})
}

func TestEveryUnknownURLGetsTheSameAnswer(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w, other, signed := s.webhook("generic"), s.webhook("generic"), s.webhook("github")
		withoutToken, _, _ := strings.Cut(w.url, "/sbw_")
		answers := map[string]bool{}
		for _, w.url = range []string{
			withoutToken,
			w.url[:len(w.url)-1],
			w.url + "/more",
			strings.Replace(other.url, other.id, w.id, 1),
			strings.Replace(w.url, w.id, signed.id, 1),
			strings.Replace(w.url, w.id, "wh_unknown", 1),
			strings.Replace(w.url, w.id, "%00%ff", 1),
			strings.Replace(w.url, w.id, strings.Repeat("x", 10_000), 1),
		} {
			answer := w.send("{}")
			unknown(t, answer)
			answers[answer.Raw] = true
		}
		if len(answers) != 1 {
			t.Errorf("the answers tell which webhooks exist: %v", answers)
		}
		s.stores(0, 0)
	})
}

func TestOnlyAPostIsADelivery(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		for _, method := range []string{"GET", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS"} {
			a := testbed.Send(t, method, w.url, "{}")
			if a.Status != http.StatusMethodNotAllowed || a.Header.Get("Allow") != "POST" {
				t.Errorf("%s: %d, allowing %q", method, a.Status, a.Header.Get("Allow"))
			}
		}
		s.stores(0, 0)
	})
}

func TestAPingIsDroppedWithATrace(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("github", trusting(trusted))
		// Whoever adds the webhook on GitHub need not be a trusted actor.
		ping := J{"zen": "Keep it logically awesome.", "sender": J{"login": "admin"}}
		unauthorized(t, w.post(ping, "X-GitHub-Event", "ping"))
		for range 2 {
			accepted(t, w.sendAs("d1", ping, "X-GitHub-Event", "ping")).
				Has(J{"todos": []J{}, "verified": true, "dropped": true, "quarantined": nil})
		}
		if s.lastEvent().Has(J{"kind": "ping", "disposition": "dropped"}).Str("reason") == "" {
			t.Error("the event does not say why it was dropped")
		}
		s.stores(1, 0)
	})
}

func TestTheRateLimitCountsOneWebhooksVerifiedDeliveries(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		const burst = 10
		for source := range idHeaders {
			w := s.webhook(source)
			stranger := w
			if stranger.secret = s.webhook(source).secret; source == "generic" {
				stranger.url += "0"
			}
			for range 3 * burst {
				stranger.shutOut()
			}
			for range burst {
				created(t, w.send("{}"))
			}
			refusal := answered(t, w.sendAs("late", "{}"), http.StatusTooManyRequests, "rate_limited").
				Refused("rate_limited", "SWITCHBOARD_WEBHOOK_RATE_RPS")
			stranger.shutOut()
			created(t, s.webhook(source).send("{}"))

			seconds, err := strconv.Atoi(refusal.Header.Get("Retry-After"))
			if err != nil {
				t.Fatalf("Retry-After: %v", err)
			}
			s.bed.Advance(time.Duration(seconds)*time.Second + time.Millisecond) // the wait, and the way there and back
			created(t, w.sendAs("late", "{}"))
		}
		s.stores(3*(burst+2), 3*(burst+2))
	}, testbed.Settings{"WEBHOOK_RATE_RPS": "1"})
}

func TestARateOfZeroIsNoLimit(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		for range 25 {
			created(t, w.send("{}"))
		}
	}, testbed.Settings{"WEBHOOK_RATE_RPS": "0"})
}

func TestEachDeliveryIsCountedOnce(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w, lost := s.webhook("github", trusting(trusted)), s.webhook("generic")
		for range 3 {
			w.sendAs("d1", pullRequest(trusted, trusted))
		}
		w.send(pullRequest("stranger", "stranger"))
		w.send("{}", "X-GitHub-Event", "ping")
		w.post("{}")
		lost.send("{}")
		lost.url += "0"
		lost.send("{}")

		page := testbed.Send(t, http.MethodGet, s.server.LocalURL+"/metrics", nil, "Authorization", "Bearer "+testbed.MetricsToken).OK().Raw
		want := map[[2]string]float64{
			{"github", "accepted"}: 1, {"github", "duplicate"}: 2, {"github", "quarantined"}: 1, {"github", "dropped"}: 1,
			{"github", "unauthorized"}: 1, {"generic", "accepted"}: 1, {"unknown", "not_found"}: 1,
		}
		for labels, n := range want {
			series := fmt.Sprintf("switchboard_webhook_deliveries_total{provider=%q,verdict=%q}", labels[0], labels[1])
			if got := s.server.Metric(series); got != n {
				t.Errorf("%s is %v, want %v", series, got, n)
			}
		}
		if got := strings.Count(page, "\nswitchboard_webhook_deliveries_total{"); got != len(want) {
			t.Errorf("%d series of deliveries, want %d", got, len(want))
		}
		if got := s.server.Metric("switchboard_ingest_duration_seconds_count"); got != 6 {
			t.Errorf("%v latencies for 6 deliveries that were taken", got)
		}
		for _, id := range []string{w.id, lost.id, s.ID, s.Slug} {
			if strings.Contains(page, id) {
				t.Errorf("the metrics hold the id %s", id)
			}
		}
	})
}
