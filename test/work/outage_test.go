//go:build unix

package work_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func silence(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestARunOutlastsAServerThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	// So many heartbeats take longer than the lease.
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		beats  int
	}{"refused": {badGateway, 12}, "silent": {silence, 3}} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, J{"max_attempts": 1})
			p, id := r.proxy(), r.Push()
			w := r.work(gated+`echo fine`, "--lease", "4s", "--drain")
			r.awaitLines("started", 1)
			p.on("heartbeat", c.answer)
			p.on("complete", badGateway)
			p.await(t, "heartbeat", len(p.callsOf("heartbeat"))+c.beats)
			r.touch("go")
			w.says("can't report yet")
			p.await(t, "heartbeat", len(p.callsOf("heartbeat"))+1)
			p.on("complete", nil)
			w.exits(0)
			r.todo(id).Has(J{"state": "done", "attempts.#": 1, "result.output": "fine\n"})
		})
	}
}

func TestAWorkerThatWasCutOffEndsItsCommandWhenItIsRefused(t *testing.T) {
	r := setUp(t)
	p, id := r.proxy(), r.Push()
	w := r.work(family, "--lease", "5s", "--drain")
	r.awaitLines("pids", 3)
	p.on("heartbeat", badGateway)
	w.says("can't renew")
	other := r.Connect()
	testbed.Eventually(t, "another worker has the todo", func() bool {
		r.bed.Advance(5 * time.Second)
		return other.Call("claim_next", nil).Str("todo.id") == id
	})
	p.on("heartbeat", nil)
	w.exits(0).says("no longer ours")
	r.noOrphans()
	r.todo(id).Has(J{"state": "claimed", "attempt": 2})
}

func TestTheWaitForAServerIsNotPartOfTheTimeout(t *testing.T) {
	r := setUp(t)
	p, id := r.proxy(), r.deliver([]byte(strings.Repeat("a", 100_000)), "text/plain")
	p.on("read_payload", badGateway)
	w := r.work(`true`, "--timeout", "4s", "--drain")
	p.await(t, "heartbeat", 2) // which come 5 s apart
	p.on("read_payload", nil)
	w.exits(0)
	r.todo(id).Has(J{"state": "done", "attempts.#": 1})
}
