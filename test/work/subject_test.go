//go:build unix

package work_test

import (
	"slices"
	"strings"
	"testing"
)

func TestADrainWorksThroughASubjectAndSaysWhatIsLeft(t *testing.T) {
	eachDoor(t, func(t *testing.T, r *rig, flags []string) {
		line := []string{r.Push(J{"subject": "pr"}), r.Push(J{"subject": "pr"}), r.Push(J{"subject": "pr"})}
		r.Push(J{"not_before": "2099-01-02T00:00:00Z"})
		r.Push(J{"not_before": "2099-01-01T00:00:00Z"})
		r.Owner.Vend(J{"name": "other"}).Push(J{"not_before": "2098-01-01T00:00:00Z"})
		w := r.work(gated, append(flags, "--drain", "--concurrency", "3")...)
		r.awaitLines("started", 1)
		r.touch("go")
		w.exits(0).says(`msg="left waiting" todos=2 cause=scheduled .* first_due=2099-01-01T00:00`)
		if ran := r.lines("started"); !slices.Equal(ran, line) {
			t.Errorf("it ran %v, want %v", ran, line)
		}
	})
}

func TestADrainOutlastsAnEmptyAnswerWhileItsCommandRuns(t *testing.T) {
	r := setUp(t)
	p := r.proxy()
	r.Push(J{"subject": "pr"})
	next := r.Push(J{"subject": "pr"})
	w := r.work(gated, "--drain", "--concurrency", "2")
	p.await(t, "claim_next", 2)
	r.awaitLines("started", 1)
	r.touch("go")
	if strings.Contains(w.exits(0).Log(), "left waiting") {
		t.Error("it says that it left work waiting")
	}
	r.todo(next).Has(J{"state": "done"})
}

func TestADrainDoesWithoutListingTodos(t *testing.T) {
	r := setUp(t, J{"verbs": []string{"claim_next", "heartbeat", "complete", "fail", "release", "read_payload"}})
	id := r.Push()
	r.drain(`true`).says("can't say what is left waiting")
	r.todo(id).Has(J{"state": "done"})
}

// The server's clock stands still, so only the worker's report can free the subject.
func TestACanceledRunFreesItsSubjectOnceItsCommandHasEnded(t *testing.T) {
	eachDoor(t, func(_ *testing.T, r *rig, flags []string) {
		first, next := r.Push(J{"subject": "pr"}), r.Push(J{"subject": "pr"})
		// The second run fails if the first is still there.
		script := `if [ -e pids ]; then ! kill -0 $(cat pids); exit; fi; trap 'sleep 0.3; exit' TERM; echo $$ >pids; sleep 200 & wait`
		w := r.work(script, append(flags, "--lease", "6s", "--drain", "--concurrency", "2")...)
		r.awaitLines("pids", 1)
		r.Owner.Do("POST /todos/"+first+"/cancel", nil).OK()
		w.exits(0).says("no longer ours")
		r.todo(first).Has(J{"state": "canceled"})
		r.todo(next).Has(J{"state": "done", "attempt": 1})
	})
}
