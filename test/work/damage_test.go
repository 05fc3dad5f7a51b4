package work_test

import (
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestADamagedPayloadStopsNoWorker(t *testing.T) {
	r := setUp(t)
	bad := r.Push(J{"payload": strings.Repeat("x", 200<<10)})
	program.Must(r.bed.DB.Exec(t.Context(), `UPDATE event_chunks SET checksum = checksum + 1`))
	good := r.Push()
	r.drain(`echo "$SWITCHBOARD_TODO_ID" >>ran`).exits(0)
	r.todo(bad).Has(J{"dead_letter": true, "cause": "payload_damaged"})
	if ran := r.lines("ran"); len(ran) != 1 || ran[0] != good {
		t.Errorf("the command ran for %v", ran)
	}
}
