package todos_test

import (
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

func TestAHeartbeatGetsInWhenWaitingClaimsHoldEveryPlace(t *testing.T) {
	slow.Test(t, "a call waits for a place in real time")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const claims = 66 // of which one owner may keep 64 waiting
		server := bed.Start(testbed.Settings{"MAX_CONNECTIONS": "256"})
		e := server.Owner().Vend()
		w := worker{Endpoint: e, Agent: e.Connect()}
		held := w.claim(w.Push())
		answers := make(chan testbed.Answer, claims)
		for range claims {
			go func() { answers <- w.waits("")() }()
		}
		(<-answers).Refused("unavailable")
		w.Call("heartbeat", held.with()).OK()
		server.Stop()
		for range claims - 1 {
			<-answers
		}
	})
}
