package todos_test

import (
	"testing"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/db/dbtest"
	"github.com/switchboard/switchboard/internal/testbed"
)

func TestAPendingTodoThatIsBrieflyLockedIsStillClaimed(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, dbtest.Postgres(t))
	e := bed.Start().Owner().Vend()
	agent, id := e.Connect(), e.Push()
	answer := make(chan testbed.Answer, 1)
	err := bed.DB.Tx(t.Context(), func(tx *db.Tx) error {
		_, err := db.Value[string](t.Context(), tx, `SELECT id FROM todos FOR UPDATE`)
		go func() { answer <- agent.Call("claim_next", nil) }()
		testbed.Eventually(t, "the claim waits or answers", func() bool {
			return len(answer) > 0 ||
				bed.Count(`SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
		})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	(<-answer).Has(J{"todo.id": id})
}
