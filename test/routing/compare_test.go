package routing_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestRulesReadAFormsNumbersAsNumbers(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.newWebhook(J{"source_type": "generic"})
		r.call("set_webhook_rules", J{"params": J{"small": "10"}, "rules": []J{
			rule("test", `.payload.test`, J{"drop": true}),
			rule("large", `.payload.amount >= 1000`, J{"queue": "reviews"}),
			rule("small", `.payload.amount < $params.small`, J{"drop": true}),
		}}).OK()
		send := func(contentType, body string) testbed.Answer {
			return testbed.Send(t, http.MethodPost, r.back.LocalURL+r.path, body, "Content-Type", contentType)
		}
		const form = "application/x-www-form-urlencoded"
		send(form, "amount=5").Has(dropped)
		send(form, "amount=200").Has(queuedIn("inbox"))
		send(form, "amount=9000&test=false").Has(queuedIn("reviews"))
		send(form, "note=none").Has(queuedIn("inbox"))
		send("application/json", `{"amount":200}`).Has(queuedIn("inbox"))
		for _, unclear := range []string{"amount=1,500", "amount=5&amount=9000"} {
			send(form, unclear).Has(held)
			r.lastEvent().Has(J{"trace.0.stage": "fault", "trace.0.rule_id": "large"})
		}
	})
}

func TestAParamThatIsGivenTwiceIsRefused(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.call("set_webhook_rules", J{"params": json.RawMessage(`{"teams":{"a":1,"a":2}}`)}).Refused("invalid_argument", "params.teams.a")
		r.call("set_webhook_rules", J{"default_action": json.RawMessage(`{"queue":"inbox","queue":"reviews"}`)}).Refused("invalid_argument", "default_action.queue")
	})
}
