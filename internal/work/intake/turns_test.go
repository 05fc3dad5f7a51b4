package intake

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/flight"
	"github.com/switchboard/switchboard/internal/platform/limit"
)

func compiledWebhook(id, ownerID, expr string) *webhook.Stored {
	table := routing.NewTable(routing.Rules{Rules: []routing.Rule{{ID: "only", Expr: expr}}}, "inbox")
	table.Compile()
	return &webhook.Stored{ID: id, OwnerID: ownerID, Source: &source.Source{}, Table: table, Targets: make([]routing.Target, 1)}
}

func TestAUsualPayloadDoesNotWaitBehindAHugeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := &Intake{turns: turns{usual: limit.Turns{Total: 1}, huge: limit.Turns{Total: 1}}}
		w, done := compiledWebhook("wh", "other", `.payload | test("b$")`), make(chan int, 2)
		leave := in.turns.huge.Enter("busy")
		defer leave()
		for _, size := range []int{flight.Usual, flight.Usual + 1} {
			go func() {
				_, _ = in.match(w, evidence{payload: make([]byte, size)})
				done <- size
			}()
		}
		if synctest.Wait(); len(done) != 1 || <-done != flight.Usual {
			t.Error("only the usual payload should have passed")
		}
		t.Cleanup(synctest.Wait)
	})
}

func TestTheCacheEvictsFromTheOwnerWhoHoldsTheMost(t *testing.T) {
	var c cache
	c.put(compiledWebhook("modest", "other", "true"))
	fat := compiledWebhook("", "busy", strings.Repeat("any(any)|", 150)+"1")
	for i := range 100 {
		w := *fat
		w.ID = fmt.Sprint(i)
		c.put(&w)
		c.grew(&w)
	}
	if kept := len(c.byID); c.size > maxCached || kept > 60 || c.byID["modest"].Stored == nil || c.byID["99"].Stored == nil {
		t.Errorf("kept %d webhooks in %d bytes, or the wrong ones", kept, c.size)
	}
	for id := range c.byID {
		c.remove(id)
	}
	if c.size != 0 || len(c.byOwner) != 0 {
		t.Errorf("%d bytes and %d owners are left over", c.size, len(c.byOwner))
	}
}

func TestARuleThatNeedsMuchMemoryWaitsWithTheHugeOnesAndHoldsNoOtherTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := &Intake{turns: turns{usual: limit.Turns{Total: 1}, huge: limit.Turns{Total: 1}}}
		w, matched := compiledWebhook("wh", "other", `.payload | . + . | . + . | . + . | length > 0`), make(chan string, 1)
		leave := in.turns.huge.Enter("busy")
		go func() {
			rule, _ := in.match(w, evidence{payload: make([]byte, flight.Usual/2)})
			matched <- rule.ID
		}()
		synctest.Wait()
		if held, _ := in.turns.usual.Load(); held > 0 || len(matched) > 0 {
			t.Errorf("it holds %d usual turns, and has run %d times", held, len(matched))
		}
		if leave(); <-matched != "only" {
			t.Error("it did not match in its turn")
		}
	})
}
