package ingest_test

import (
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestARepeatReturnsTheFirstTodoEvenAfterItIsDone(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		for source := range idHeaders {
			w := s.webhook(source)
			id := created(t, w.sendAs("d1", J{"try": 1}))
			repeats(t, w.sendAs("d1", J{"try": 2}), id)
			s.finish(id)
			repeats(t, w.sendAs("d1", J{"try": 3}), id)
			w = w.given(s.agent.Call("rotate_webhook", J{"webhook_id": w.id}))
			repeats(t, w.sendAs("d1", J{"try": 4}), id)
			s.agent.Call("get_todo", J{"id": id}).Has(J{"state": "done", "payload.try": 1})
		}
		s.stores(3, 3)
	})
}

func TestIDsAreRememberedPerWebhook(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		senders := []sender{s.webhook("generic"), s.webhook("generic"), s.webhook("github"), s.sibling().webhook("generic")}
		ids := make([]string, len(senders))
		for i, w := range senders {
			ids[i] = created(t, w.sendAs("d1", "{}"))
		}
		for i, w := range senders {
			repeats(t, w.sendAs("d1", "{}"), ids[i])
		}
	})
}

func TestAGenericWebhookKnowsEachHeaderForAnID(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		for _, header := range []string{"Idempotency-Key", "X-Delivery-Id", "Webhook-Id", "X-GitHub-Delivery", "X-Gitea-Delivery"} {
			id := created(t, w.post("{}", header, header))
			repeats(t, w.post("{}", header, header), id)
		}
	})
}

func TestIDsThatDifferAtAllAreNotMerged(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		// Too long for an index entry on PostgreSQL, even compressed.
		var long strings.Builder
		for long.Len() < 10_000 {
			long.WriteString(rand.Text())
		}
		for _, deliveryID := range []string{"id", "ID", "id\xfe", "id\xff", "id\uFFFD", "i\td", "i d", long.String() + "a", long.String() + "b"} {
			id := created(t, w.sendAs(deliveryID, "{}"))
			repeats(t, w.sendAs(deliveryID, "{}"), id)
		}
	})
}

func TestDeliveriesWithNoIDAreNeverMerged(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		generic, github := s.webhook("generic"), s.webhook("github")
		const alert = `{"id":"1","groupKey":"{}:{alertname=\"DiskFull\"}","status":"firing"}`
		for range 2 {
			created(t, generic.post(alert))
			created(t, generic.post(alert, "X-Request-Id", "from-a-proxy"))
			created(t, generic.sendAs("", alert))
			created(t, github.sendAs("", alert))
		}
		s.stores(8, 8)
	})
}

func TestARefusedDeliveryDoesNotUseUpItsID(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("github")
		forged := w.sign("d1", []byte("something else"))
		unauthorized(t, w.post("{}", forged...))
		created(t, w.sendAs("d1", "{}"))
		unauthorized(t, w.post("{}", forged...))
	})
}

func TestRepeatsThatRaceMakeOneTodo(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		const deliveries, copies = 20, 8
		w := s.webhook("generic")
		routes := []sender{w, w.via(s.replica())}
		var receipts [deliveries][copies]testbed.Answer
		var senders sync.WaitGroup
		// The ids go in opposite orders, in which two replicas' commits could deadlock.
		for c := range copies {
			for i := range deliveries {
				if c%2 == 1 {
					i = deliveries - 1 - i
				}
				senders.Go(func() { receipts[i][c] = routes[c%2].sendAs(strconv.Itoa(i), "{}") })
			}
		}
		senders.Wait()
		for i, same := range receipts {
			firsts := 0
			for _, receipt := range same {
				if accepted(t, receipt).Has(J{"todos.#": 1, "todos.0.id": same[0].Str("todos.0.id")}).Get("todos.0.created").Bool() {
					firsts++
				}
			}
			if firsts != 1 {
				t.Errorf("%d copies of delivery %d were told that they made the todo", firsts, i)
			}
		}
		s.stores(deliveries, deliveries)
	})
}

func TestAnIDIsForgottenAfterTheRetentionUnlessItsWorkIsLive(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("github", trusting(trusted))
		work := pullRequest(trusted, trusted)
		large := work + strings.Repeat(" ", 300<<10)
		done, live := created(t, w.sendAs("done", large)), created(t, w.sendAs("live", large))
		s.finish(done)
		quarantined(t, w.send(pullRequest("stranger", "stranger")))
		accepted(t, w.send("{}", "X-GitHub-Event", "ping"))

		s.bed.Advance(30*24*time.Hour - time.Hour)
		repeats(t, w.sendAs("done", work), done)
		s.stores(4, 2)

		s.bed.Advance(2 * time.Hour)
		s.stores(1, 1)
		s.agent.Call("get_todo", J{"id": done}).Refused("not_found")
		created(t, w.sendAs("done", work))
		repeats(t, w.sendAs("live", work), live)
		if got, _ := s.pages(live, 0); string(got) != large {
			t.Error("live work lost its payload")
		}
	})
}
