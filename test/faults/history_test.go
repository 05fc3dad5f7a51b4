//go:build linux

package faults_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// history is what clients saw, and the todos as they are at the end. Servers
// and clients share the machine's clock, so their times can be compared.
type history struct {
	deliveries []delivery
	leases     []lease
	// hooked is the endpoints whose workers only a hook wakes.
	hooked []string
	wakes  []wake
	// messages is what each sink took.
	messages map[string][]string
	// retried counts the calls that failed, by what they were and how.
	retried map[string]int

	todos []todo
}

type delivery struct {
	id      string
	targets []string
	size    int
	sum     [sha256.Size]byte
	// receipts is the todos that each 2xx named.
	receipts [][]string
	// storedUnanswered is set if the first 2xx said that an earlier try was stored.
	storedUnanswered bool
}

// lease is a claim whose answer reached its worker.
type lease struct {
	todo, claimant, token string
	first                 bool
	issue                 int64
	// expires is the latest end that the server gave.
	granted, expires time.Time
	// givenUp is when the worker first tried to end it, and outcome is set if that succeeded.
	givenUp time.Time
	outcome string
	// refused is when the worker heard that the lease was no longer its own.
	refused time.Time
	// try is how long its worker waits for one answer, if that is limited.
	try time.Duration
	// succeeded is set if its worker lived throughout, and its command exited with 0.
	succeeded bool
	// overdue is set if a call on it was taken after the end that its worker knew.
	overdue bool
}

// wake is a call that a hook's receiver took. todo is empty for a backlog.
type wake struct {
	endpoint, todo string
	// answered is when the worker that it woke last looked for work.
	answered time.Time
}

type todo struct {
	id, endpoint, delivery string
	state                  string // "dead" for a dead letter
	subject, cause         string
	created                time.Time
	size                   int
	sum                    [sha256.Size]byte // zero if the payload is too large to come with it
	attempts               []attempt
}

type attempt struct {
	claimant, outcome string
	from, until       time.Time
}

var deliveryID = regexp.MustCompile(`delivery-\d+`)

// history returns a copy of what was seen, with every todo as the API shows it now.
func (tr *traffic) history() (h history) {
	tr.note(func(seen *history) { h = seen.clone() })
	owner := tr.site.owner()
	for cursor, more := "", true; more; more = cursor != "" {
		page := owner.Do("GET /todos?limit=500&cursor="+url.QueryEscape(cursor), nil).OK()
		for _, id := range page.Get("todos.#.id").Array() {
			got := owner.Do("GET /todos/"+id.Str, nil).OK().Map()
			t := todo{
				id: id.Str, endpoint: got["endpoint"].Str, delivery: deliveryID.FindString(got["title"].Str),
				subject: got["subject"].Str, cause: got["cause"].Str,
				state: got["state"].Str, created: got["created_at"].Time(), size: int(got["payload_size"].Int()),
			}
			if got["dead_letter"].Bool() {
				t.state = "dead"
			}
			if !got["payload_truncated"].Bool() {
				t.sum = sha256.Sum256([]byte(got["payload"].Raw))
			}
			for _, a := range got["attempts"].Array() {
				t.attempts = append(t.attempts, attempt{a.Get("claimant").Str, a.Get("outcome").Str, a.Get("claimed_at").Time(), a.Get("ended_at").Time()})
			}
			h.todos = append(h.todos, t)
		}
		cursor = page.Str("next_cursor")
	}
	return h
}

// clone copies each list, but not the lists inside their items.
func (h history) clone() history {
	return history{
		slices.Clone(h.deliveries), slices.Clone(h.leases), slices.Clone(h.hooked), slices.Clone(h.wakes),
		maps.Clone(h.messages), maps.Clone(h.retried), slices.Clone(h.todos),
	}
}

func (h history) figures() map[string]int {
	n := map[string]int{"deliveries": len(h.deliveries), "todos": len(h.todos), "leases": len(h.leases)}
	for _, d := range h.deliveries {
		if d.storedUnanswered {
			n["deliveries stored but unanswered"]++
		}
	}
	for _, t := range h.todos {
		n["todos "+t.state]++
		for _, a := range t.attempts {
			n["attempts "+a.outcome]++
		}
	}
	for _, todos := range h.bySubject() {
		for _, t := range todos {
			// It surely waited if it was made during another's attempt.
			if slices.ContainsFunc(todos, func(o todo) bool { return slices.ContainsFunc(o.attempts, attempt{from: t.created}.beganDuring) }) {
				n["todos made while their subject ran"]++
			}
		}
	}
	for _, l := range h.leases {
		if l.succeeded {
			n["runs that succeeded"]++
		}
		if l.succeeded && l.overdue {
			n["runs that succeeded past their lease"]++
		}
	}
	for _, w := range h.wakes {
		if n["wakes"]++; w.todo == "" {
			n["wakes by a catch-up"]++
		}
	}
	for sink, messages := range h.messages {
		n["messages to the "+sink+" sink"] = len(messages)
	}
	for what, times := range h.retried {
		n["failed: "+what] = times
	}
	return n
}

func table(figures map[string]int) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		fmt.Fprintf(&text, "\n%8d %s", figures[name], name)
	}
	return text.String()
}
