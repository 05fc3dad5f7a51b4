package routing_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

const linearSecret = "lin_wh_0123456789abcdef0123456789abcdef"

// prompt sends an event of a Linear agent session. All sessions are on one
// issue, whose author Linear does not name.
func (r *rig) prompt(session, user, signal string) testbed.Answer {
	body := fmt.Sprintf(`{"type":"AgentSessionEvent","action":"prompted","agentSession":{"id":%q,"issue":{"id":"i1","title":%q}},
		"agentActivity":{"userId":%q,"signal":%q}}`, session, marker, user, signal)
	mac := hmac.New(sha256.New, []byte(linearSecret))
	mac.Write([]byte(body))
	return r.send(delivery{body: body}, "Linear-Signature", hex.EncodeToString(mac.Sum(nil))).OK()
}

func TestLinearsStopEndsItsOwnSession(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.newWebhook(J{"source_type": "linear", "signing_secret": linearSecret, "trusted_actors": J{"logins": []string{"ann"}, "match": "sender"}})
		ask := func(session string) string {
			return r.prompt(session, "ann", "").Has(queuedIn("inbox")).Str("todos.0.id")
		}
		running, next, other := ask("s1"), ask("s1"), ask("s2")
		run := r.start(running)
		r.change(J{"events": []string{"issue"}}).OK()
		r.call("set_trusted_actors", J{"trusted_actors": J{"logins": []string{"ann"}}}).OK()

		r.prompt("s2", "eve", "stop").Has(held)
		strangers := r.lastEvent().Str("id")
		r.prompt("s1", "ann", "stop").Has(dropped)
		stop := r.lastEvent().Has(J{"trace.#.stage": []string{"cancel", "cancel"}}).Str("id")
		r.are("canceled withdrawn", running, next)
		r.agent.Call("release", run)
		r.are("pending", other)
		// It quotes an issue by an unknown author, which no agent may read.
		r.agent.Call("get_webhook_event", J{"id": stop}).Refused("not_found")

		r.act("release", strangers).Has(J{"todos": []J{}})
		r.are("canceled withdrawn", other)
		r.rows(3, "todos")
	})
}
