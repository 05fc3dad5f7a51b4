package ingest_test

import (
	"strings"
	"testing"
)

func TestAnEventOfAQueueThatIsNoLongerGrantedIsHidden(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		s = s.sibling(J{"queues": []string{"inbox", "private"}})
		w := s.webhook("generic", J{"target_queue": "private"})
		id := created(t, w.send(J{"text": "for the private queue"}))
		event := s.lastEvent().Str("id")
		s.finish(id)
		s.agent.Call("delete_webhook", J{"webhook_id": w.id}).OK()
		s.Owner.Do("PATCH /endpoints/"+s.Slug, J{"queues": []string{"inbox"}}).OK()
		s.agent.Call("get_todo", J{"id": id}).Refused("not_found")
		s.agent.Call("get_webhook_event", J{"id": event}).Refused("not_found")
		s.agent.Call("list_webhook_events", nil).Has(J{"events.#": 0})
		s.Owner.Do("GET /events/"+event, nil).Has(J{"queue": "private"})
	})
}

func TestTheOwnerCanReadALargeQuarantinedPayload(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		quarantined(t, s.webhook("github", trusting(trusted)).send(pullRequest("stranger", "stranger")+strings.Repeat(" ", 70_000)))
		id := s.Owner.Do("GET /events?endpoint="+s.Slug, nil).OK().Str("events.0.id")
		s.Owner.Do("GET /events/"+id, nil).Has(J{"payload_truncated": true})
		s.Owner.Do("GET /events/"+id+"/payload?offset=69990&limit=3", nil).Has(J{"data": "   ", "next_offset": 69993})
	})
}

func TestADeletedWebhooksEventsCanBeListedByItsID(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		created(t, w.send("{}"))
		s.agent.Call("delete_webhook", J{"webhook_id": w.id}).OK()
		s.agent.Call("list_webhook_events", J{"webhook_id": w.id}).Has(J{"events.#": 1})
	})
}
