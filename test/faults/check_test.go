//go:build linux

package faults_test

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

type promise string

const (
	oneTodo   promise = "every acknowledged delivery has exactly one todo per target"
	oneLease  promise = "no two live leases overlap"
	allEnd    promise = "every todo ends done or dead"
	oneRun    promise = "no subject has two live leases"
	waitsEnd  promise = "every waiting todo ends"
	allTold   promise = "every dead letter is counted in a message"
	allWoken  promise = "every hook with waiting work was woken"
	onceOnly  promise = "a run that succeeded is repeated only if its worker died"
	mostShown         = 10
)

type complain func(format string, args ...any)

// check returns how each promise was broken, and nothing for those that were kept.
func check(h history) map[promise][]string {
	broken := map[promise][]string{}
	for p, hold := range map[promise]func(complain){
		oneTodo: h.checkDeliveries, oneLease: h.checkLeases, allEnd: h.checkEnds, allTold: h.checkMessages, allWoken: h.checkWakes,
		oneRun: h.checkSubjects, waitsEnd: h.checkWaits, onceOnly: h.checkRuns,
	} {
		hold(func(format string, args ...any) { broken[p] = append(broken[p], fmt.Sprintf(format, args...)) })
	}
	return broken
}

func requireKept(t *testing.T, h history) {
	t.Helper()
	for p, ways := range check(h) {
		t.Errorf("broken %d times: %s", len(ways), p)
		for _, way := range ways[:min(len(ways), mostShown)] {
			t.Log(way)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
}

func groupBy[T any](items []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func (h history) checkDeliveries(broken complain) {
	stored := groupBy(h.todos, func(t todo) string { return t.delivery })
	for _, d := range h.deliveries {
		var ids, endpoints []string
		for _, t := range stored[d.id] {
			ids, endpoints = append(ids, t.id), append(endpoints, t.endpoint)
			if t.size != d.size || t.sum != d.sum && t.sum != [sha256.Size]byte{} {
				broken("%s does not have the payload of %s", t.id, d.id)
			}
		}
		if !sameSet(endpoints, d.targets) {
			broken("%s is for %v, and has todos on %v", d.id, d.targets, endpoints)
		}
		for _, receipt := range d.receipts {
			if !sameSet(receipt, ids) {
				broken("%s was answered with %v, and has %v", d.id, receipt, ids)
			}
		}
		delete(stored, d.id)
	}
	for _, strays := range stored {
		broken("%s is from no delivery that was sent", strays[0].id)
	}
}

// heldUntil is the last moment at which the worker is sure to have held the
// todo. A lease that is past its time still counts if its ending was accepted.
func (l lease) heldUntil() time.Time {
	if l.outcome != "" || !l.givenUp.IsZero() && l.givenUp.Before(l.expires) {
		return l.givenUp
	}
	return l.expires
}

// checkLeases goes by what workers were told, and then by the stored attempts,
// which include the claims whose answers were lost.
func (h history) checkLeases(broken complain) {
	for id, leases := range groupBy(h.leases, func(l lease) string { return l.todo }) {
		slices.SortFunc(leases, func(a, b lease) int { return a.granted.Compare(b.granted) })
		for i, l := range leases {
			if i > 0 && l.granted.Before(leases[i-1].heldUntil()) {
				broken("%s got %s while %s held it for %v more", l.claimant, id, leases[i-1].claimant, leases[i-1].heldUntil().Sub(l.granted))
			}
			if !l.refused.IsZero() && l.refused.Before(l.expires) {
				broken("%s lost %s %v early", l.claimant, id, l.expires.Sub(l.refused))
			}
		}
	}
	for _, t := range h.todos {
		for i := 1; i < len(t.attempts); i++ {
			if before, a := t.attempts[i-1], t.attempts[i]; before.until.IsZero() || a.from.Before(before.until) {
				broken("the attempt of %s on %s began before that of %s ended", a.claimant, t.id, before.claimant)
			}
		}
	}
}

// bySubject returns the todos that take turns with one another.
func (h history) bySubject() map[string][]todo {
	return groupBy(slices.DeleteFunc(slices.Clone(h.todos), func(t todo) bool { return t.subject == "" }),
		func(t todo) string { return t.subject + " on " + t.endpoint })
}

// checkSubjects goes by what workers were told and by the stored attempts, as
// checkLeases does. It leaves two leases of one todo to that.
func (h history) checkSubjects(broken complain) {
	leases := groupBy(h.leases, func(l lease) string { return l.todo })
	for subject, todos := range h.bySubject() {
		runs := map[string][]attempt{}
		for _, t := range todos {
			runs[t.id] = slices.Clone(t.attempts)
			for _, l := range leases[t.id] {
				// A late result counts though the subject's turn has passed on.
				until := slices.MinFunc([]time.Time{l.heldUntil(), l.expires}, time.Time.Compare)
				runs[t.id] = append(runs[t.id], attempt{from: l.granted, until: until})
			}
		}
		for id, own := range runs {
			for otherID, others := range runs {
				if id != otherID && slices.ContainsFunc(own, func(a attempt) bool { return slices.ContainsFunc(others, a.beganDuring) }) {
					broken("%s was claimed while %s ran, for %s", id, otherID, subject)
				}
			}
		}
	}
}

func (a attempt) beganDuring(other attempt) bool {
	return !a.from.Before(other.from) && (other.until.IsZero() || a.from.Before(other.until))
}

func (h history) checkWaits(broken complain) {
	for _, t := range h.todos {
		if t.state == "waiting" {
			broken("%s on %s still waits, with the cause %q", t.id, t.endpoint, t.cause)
		}
	}
}

// checkEnds leaves waiting todos to checkWaits. It also holds each end to what its workers were told.
func (h history) checkEnds(broken complain) {
	leases := groupBy(h.leases, func(l lease) string { return l.todo })
	for _, t := range h.todos {
		if t.state != "done" && t.state != "dead" && t.state != "waiting" {
			broken("%s on %s is %s, after %v", t.id, t.endpoint, t.state, t.attempts)
		}
		completions := 0
		for _, l := range leases[t.id] {
			if l.outcome == "completed" {
				completions++
			}
			if !slices.ContainsFunc(t.attempts, func(a attempt) bool {
				return a.claimant == l.claimant && (a.outcome == l.outcome || l.outcome == "")
			}) {
				broken("%s has no attempt by %s with the outcome %q", t.id, l.claimant, l.outcome)
			}
		}
		if done := t.state == "done"; done && completions != 1 || !done && completions != 0 {
			broken("%s is %s, and %d workers completed it", t.id, t.state, completions)
		}
	}
}

// checkRuns also blames a dead letter, which asks its owner for the repeat.
func (h history) checkRuns(broken complain) {
	leases := groupBy(h.leases, func(l lease) string { return l.todo })
	for _, t := range h.todos {
		for _, l := range leases[t.id] {
			own := slices.IndexFunc(t.attempts, func(a attempt) bool { return a.claimant == l.claimant })
			switch {
			case !l.succeeded || own < 0:
			case own+1 < len(t.attempts):
				broken("%s was run by %s after %s had succeeded: %v", t.id, t.attempts[own+1].claimant, l.claimant, t.attempts)
			case t.state == "dead":
				broken("%s is a dead letter though %s succeeded", t.id, l.claimant)
			}
		}
	}
}

var (
	namedTodo    = regexp.MustCompile(`Board: \S+/todos/(td_\w+)`)
	countedTodos = regexp.MustCompile(`^(?:Deferred|Could not be sent).* (\d+) dead letter`)
)

// checkMessages allows for repeats, since messages are sent at least once. So it
// is exact for a sink that names each dead letter, and a lower bound for one that counts.
func (h history) checkMessages(broken complain) {
	for sink, messages := range h.messages {
		named, counted := map[string]bool{}, 0
		for _, message := range messages {
			if match := namedTodo.FindStringSubmatch(message); match != nil {
				named[match[1]] = true
			} else if match := countedTodos.FindStringSubmatch(message); match != nil {
				n, _ := strconv.Atoi(match[1])
				counted += n
			}
		}
		var unnamed []string
		for _, t := range h.todos {
			if t.state == "dead" && !named[t.id] {
				unnamed = append(unnamed, t.id)
			}
		}
		if len(unnamed) > counted {
			broken("the %s sink got a count of %d for %d dead letters that it was not told by name, such as %s", sink, counted, len(unnamed), unnamed[0])
		}
	}
}

// checkWakes wants, for each time that a todo waited, a call that named it or
// gave a backlog, and whose worker looked for work after the wait had begun.
func (h history) checkWakes(broken complain) {
	type about struct{ endpoint, todo string }
	latest := map[about]time.Time{}
	for _, w := range h.wakes {
		if key := (about{w.endpoint, w.todo}); w.answered.After(latest[key]) {
			latest[key] = w.answered
		}
	}
	for _, t := range h.todos {
		// A call that covers its last wait comes after the earlier ones too.
		since, ended := t.created, t.attempts
		if t.state != "pending" && len(ended) > 0 {
			ended = ended[:len(ended)-1]
		}
		if len(ended) > 0 {
			since = ended[len(ended)-1].until
		}
		if slices.Contains(h.hooked, t.endpoint) && latest[about{t.endpoint, t.id}].Before(since) && latest[about{t.endpoint, ""}].Before(since) {
			broken("no call to the hook of %s spoke for %s, which waited from %s", t.endpoint, t.id, since.Format(time.StampMilli))
		}
	}
}
