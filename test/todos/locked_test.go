package todos_test

import (
	"testing"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// whileLocked makes a call while another connection holds a todo's row, or SQLite's
// write lock. It runs meanwhile before it lets go, and returns the call's answer.
func whileLocked(t *testing.T, bed *testbed.Bed, id string, call func() testbed.Answer, meanwhile func()) testbed.Answer {
	t.Helper()
	answer := make(chan testbed.Answer, 1)
	err := bed.DB.Tx(t.Context(), func(tx *db.Tx) error {
		_, err := db.Value[string](t.Context(), tx, `SELECT id FROM todos WHERE id = $1 FOR UPDATE`, id)
		go func() { answer <- call() }()
		meanwhile()
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return <-answer
}

func awaitLockWait(t *testing.T, bed *testbed.Bed) {
	testbed.Eventually(t, "a call waits for the lock", func() bool {
		return bed.Count(`SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
	})
}

func TestAPendingTodoThatIsBrieflyLockedIsStillClaimedAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, dbtest.Postgres(t))
	e := bed.Start().Owner().Vend()
	agent, id := e.Connect(), e.Push()
	whileLocked(t, bed, id, func() testbed.Answer { return agent.Call("claim_next", nil) }, func() {
		awaitLockWait(t, bed)
		free := e.Push()
		agent.Call("claim_next", nil).Has(J{"todo.id": free})
	}).Has(J{"todo.id": id})
}

func TestALockedTodoHoldsUpOnlyItsOwnersCallsOnIt(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, dbtest.Postgres(t))
	s := bed.Start()
	e := s.Owner().Vend()
	w, stranger := worker{e, e.Connect()}, s.Owner().Vend().Connect()
	locked, free := w.claim(e.Push()), w.claim(e.Push())
	whileLocked(t, bed, locked.id, func() testbed.Answer { return w.Call("complete", locked.with()) }, func() {
		awaitLockWait(t, bed)
		w.Call("heartbeat", free.with()).Refused(none)
		stranger.Call("heartbeat", locked.with()).Refused("not_found")
		stranger.Call("claim", J{"id": locked.id}).Refused("not_found")
	}).Has(J{"state": "done"})
}

func TestAClaimThatIsCalledOffWhileItWaitsForTheDatabaseTakesNothing(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		e := s.worker().Endpoint
		id := e.Push()
		claim := J{"id": 7, "method": "tools/call", "params": J{"name": "claim_next", "arguments": J{"wait_seconds": 30}}}
		whileLocked(t, s.Bed, id, func() testbed.Answer { return s.rpc(e, claim) }, func() {
			testbed.Eventually(t, "the claim looks", func() bool { return s.Total("claim_looks_total") > 0 })
			s.rpc(e, J{"method": "notifications/cancelled", "params": J{"requestId": 7}})
		}).Has(J{"result.structuredContent.empty": true})
		s.todo(id).Has(J{"state": "pending", "attempt": 0})
	})
}
