//go:build linux

package faults_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// TestTheCheckerSeesEachBrokenPromise starts from a real run that kept them all.
func TestTheCheckerSeesEachBrokenPromise(t *testing.T) {
	t.Parallel()
	tr := newTraffic(startSite(t, sqlite, t.TempDir()), plan{doomed: 200})
	tr.start()
	testbed.Eventually(t, "there is some of everything", func() (enough bool) {
		tr.note(func(h *history) {
			enough = len(h.deliveries) >= 100 && len(h.wakes) >= 10 && len(h.messages["roomy"]) >= 3 &&
				slices.ContainsFunc(h.leases, func(l lease) bool { return l.succeeded })
		})
		return enough
	})
	tr.settle(3 * time.Minute)
	kept := tr.history()
	requireKept(t, kept)

	t.Run("in the history", func(t *testing.T) { doctorHistory(t, kept) })
	t.Run("in the database", func(t *testing.T) { doctorDatabase(t, tr, kept) })
}

// first returns a todo in the state whose only attempt its worker ended.
func (h history) first(state string, hooked bool) *todo {
	return &h.todos[slices.IndexFunc(h.todos, func(t todo) bool {
		return t.state == state && slices.Contains(h.hooked, t.endpoint) == hooked && len(t.attempts) == 1
	})]
}

// alone returns a todo with one attempt, no subject and no hook.
func (h history) alone() *todo {
	return &h.todos[slices.IndexFunc(h.todos, func(t todo) bool {
		return t.state == "done" && t.subject == "" && !slices.Contains(h.hooked, t.endpoint) && len(t.attempts) == 1
	})]
}

func (h history) leaseOf(t *todo) *lease {
	return &h.leases[slices.IndexFunc(h.leases, func(l lease) bool { return l.todo == t.id })]
}

// siblings returns two todos of one subject that each had one attempt, in the order in which they ran.
func (h history) siblings() (earlier, later *todo) {
	seen := map[string]*todo{}
	for i := range h.todos {
		t := &h.todos[i]
		if t.subject == "" || len(t.attempts) != 1 {
			continue
		}
		if other := seen[t.endpoint+t.subject]; other != nil && t.attempts[0].from.Before(other.attempts[0].from) {
			return t, other
		}
		seen[t.endpoint+t.subject] = t
	}
	panic("no subject had two todos")
}

func doctorHistory(t *testing.T, kept history) {
	// In place of their messages, the sink gets a count that is short by so many.
	countDead := func(h *history, short int) {
		h.messages["roomy"] = []string{fmt.Sprintf("Deferred to spare you a flood: %d dead letters.", h.figures()["todos dead"]-short)}
	}
	for name, c := range map[string]struct {
		breaks promise
		doctor func(h *history, done *todo)
	}{
		"a todo is lost":         {oneTodo, func(h *history, _ *todo) { h.todos = h.todos[1:] }},
		"a todo is doubled":      {oneTodo, func(h *history, done *todo) { h.todos = append(h.todos, *done) }},
		"a todo goes astray":     {oneTodo, func(_ *history, done *todo) { done.endpoint = "another" }},
		"a payload changes":      {oneTodo, func(_ *history, done *todo) { done.sum[0]++ }},
		"a todo has no delivery": {oneTodo, func(h *history, _ *todo) { h.deliveries = h.deliveries[1:] }},
		"a repeat names another todo": {oneTodo, func(h *history, _ *todo) {
			h.deliveries[0].receipts = [][]string{h.deliveries[0].receipts[0], {"td_another"}}
		}},
		"two workers hold a todo": {oneLease, func(h *history, done *todo) {
			second := *h.leaseOf(done)
			second.granted, second.outcome = second.granted.Add(time.Microsecond), ""
			h.leases = append(h.leases, second)
		}},
		"a lease is taken early":  {oneLease, func(h *history, done *todo) { h.leaseOf(done).refused = h.leaseOf(done).granted }},
		"stored attempts overlap": {oneLease, func(_ *history, done *todo) { done.attempts = slices.Repeat(done.attempts, 2) }},
		"a todo stays open":       {allEnd, func(h *history, _ *todo) { h.first("dead", false).state = "claimed" }},
		"a todo is stranded":      {waitsEnd, func(h *history, _ *todo) { h.first("dead", false).state = "waiting" }},
		"two workers share a subject": {oneRun, func(h *history, _ *todo) {
			a, b := h.siblings()
			h.leaseOf(b).granted = h.leaseOf(a).granted
		}},
		"a subject's stored attempts overlap": {oneRun, func(h *history, _ *todo) {
			a, b := h.siblings()
			b.attempts = slices.Clone(b.attempts)
			b.attempts[0].from = a.attempts[0].from
		}},
		"a run that succeeded is repeated": {onceOnly, func(h *history, _ *todo) {
			t := h.alone()
			h.leaseOf(t).succeeded = true
			end := t.attempts[0].until
			t.attempts = append(slices.Clone(t.attempts), attempt{"another", "completed", end, end})
		}},
		"a run that succeeded is reported dead": {onceOnly, func(h *history, _ *todo) { h.leaseOf(h.first("dead", false)).succeeded = true }},
		"a claim is forgotten":                  {allEnd, func(_ *history, done *todo) { done.attempts = nil }},
		"nobody did a done todo":                {allEnd, func(h *history, done *todo) { h.leaseOf(done).outcome = "" }},
		"a message is lost, and another repeated": {allTold, func(h *history, _ *todo) {
			messages := slices.Repeat(h.messages["roomy"], 2)
			h.messages["roomy"] = slices.DeleteFunc(messages, func(m string) bool { return strings.Contains(m, h.first("dead", false).id) })
		}},
		"a count is one short": {allTold, func(h *history, _ *todo) { countDead(h, 1) }},
		"a count is right":     {"", func(h *history, _ *todo) { countDead(h, 0) }},
		"a hint is lost": {allWoken, func(h *history, _ *todo) {
			h.wakes = slices.DeleteFunc(h.wakes, func(w wake) bool { return w.todo == "" || w.todo == h.first("done", true).id })
		}},
	} {
		h := kept.clone()
		c.doctor(&h, h.first("done", false))
		broken := check(h)
		if c.breaks != "" && broken[c.breaks] == nil {
			t.Errorf("%s: the checker misses it", name)
		}
		if delete(broken, c.breaks); len(broken) > 0 {
			t.Errorf("%s: the checker blames %v", name, slices.Collect(maps.Keys(broken)))
		}
	}
}

// doctorDatabase breaks one promise after another behind the running server's back.
func doctorDatabase(t *testing.T, tr *traffic, kept history) {
	database := tr.site.at.Open(t)
	change := func(sql, id string) { program.Must(database.Exec(t.Context(), sql, id)) }
	// Reading the history is slow, so breaches that don't hide one another share a reading.
	type breaches = map[promise]string
	finds := func(want breaches) {
		t.Helper()
		broken := check(tr.history())
		for p, id := range want {
			if !strings.Contains(strings.Join(broken[p], "\n"), id) {
				t.Errorf("for %s, the checker says of %q only: %q", id, p, broken[p])
			}
		}
	}
	const reopen = `UPDATE todos SET state = 'pending', finished_at = NULL, due_at = NULL WHERE id = $1`

	lost, open := kept.alone().id, tr.deliver(tr.bulk).receipts[0][0]
	change(`UPDATE todos SET state = 'dead' WHERE id = $1`, lost)
	issue := tr.newIssue()
	ahead, behind := tr.deliverAbout(tr.threads, issue).receipts[0][0], tr.deliverAbout(tr.threads, issue).receipts[0][0]
	finds(breaches{allTold: lost, allEnd: open, waitsEnd: behind})

	change(`DELETE FROM todos WHERE id = $1`, lost)
	for range 2 {
		l := tr.claim(tr.busy, time.Hour, J{"id": open})
		tr.note(func(h *history) { h.leases = append(h.leases, *l) })
		change(reopen, open)
	}
	// The server forgets a result, and hands the todo out again.
	again := kept.leases[slices.IndexFunc(kept.leases, func(l lease) bool { return l.succeeded })].todo
	change(reopen, again)
	tr.claim(tr.steady, time.Hour, J{"id": again})
	finds(breaches{oneTodo: lost, oneLease: open + " while", onceOnly: again + " was run by"})

	change(`UPDATE todos SET state = 'pending', cause = '', line = '' WHERE id = $1`, behind)
	for _, id := range []string{ahead, behind} {
		tr.claim(tr.busy, time.Hour, J{"id": id})
	}
	change(`UPDATE notify_hooks SET disabled_reason = 'gone' WHERE endpoint_id = $1`, tr.quiet.ID)
	unwoken := tr.deliver(tr.trickle).receipts[0][0]
	finds(breaches{oneRun: behind + " was claimed while " + ahead, allWoken: unwoken})
}
