package interop

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// attempt is one that a test makes through the API, as a worker would.
type attempt struct {
	owner       testbed.Owner
	todo, token string
	written     int
}

func begin(o testbed.Owner, todo string) *attempt {
	o.T.Helper()
	claim := o.Do("POST /todos/"+todo+"/claim", testbed.J{"claimant": "build-1", "lease_ttl_seconds": 3600}).OK()
	return &attempt{owner: o, todo: todo, token: claim.Str("lease_token")}
}

func (a *attempt) call(verb string, fields testbed.J) {
	a.owner.T.Helper()
	a.owner.Do("POST /todos/"+a.todo+"/"+verb, testbed.With(testbed.J{"lease_token": a.token}, fields)).OK()
}

func (a *attempt) prints(output string) {
	a.owner.T.Helper()
	a.call("log", testbed.J{"offset": a.written, "data": []byte(output)})
	a.written += len(output)
}

func costs(dollars float64, summary string) testbed.J {
	return testbed.J{"summary": summary, "usage": testbed.J{"cost_usd": dollars}}
}

func TestTheBoardShowsAnAgentsWork(t *testing.T) {
	browse(t, func(t *testing.T, b *tab) {
		e := b.Owner.Vend(testbed.J{"name": "fixer", "max_cost_per_day": 20})
		b.Owner.Vend(testbed.J{"name": "triage"}).Push()
		_, deliver := gitHubHook(b, e)
		todo := deliver("octocat", "The build fails", "It stops at the linker.\r\nTry it twice.").Str("todos.0.id")
		begin(b.Owner, todo).call("fail", testbed.J{"summary": "exit status 1"})
		b.Owner.Do("POST /todos/"+todo+"/retry", nil).OK()
		run := begin(b.Owner, todo)
		run.call("heartbeat", testbed.J{"usage": testbed.J{"cost_usd": 1.25}})
		b.Advance(3 * time.Minute)

		b.signIn()
		rows := eval[[]string](b, `[...document.querySelectorAll(".agents > li")].map((row) => row.innerText.replace(/\s+/g, " "))`)
		for i, want := range [][]string{
			{"triage", "Not listening", "Never seen", "1 pending in inbox for 3m: nobody is listening", "No runs"},
			{"fixer", "Working", "The build fails", "3m", "$1.25 and unknown for 1 run", "of $20.00 a day"},
		} {
			for _, words := range want {
				if !strings.Contains(rows[i], words) {
					t.Errorf("the row %q lacks %q", rows[i], words)
				}
			}
		}

		// On a phone, the newest line is on the screen with no scrolling, and stays so.
		b.resize(narrow, "dark")
		b.follow("link", b.Owner.Do("GET /todos/"+todo, nil).Str("title"))
		b.sees("It stops at the linker.\nTry it twice.", "No output yet")
		for _, last := range []string{"line of the first part", "line of the second part"} {
			run.prints(strings.Repeat("compiling\n", 60) + last + "\n")
			b.seesLive(last)
			b.until(idle, `((line, { left, bottom } = line.getBoundingClientRect()) => document.elementFromPoint(left + 20, bottom - 4) === line)(document.querySelector("#log li:last-child"))`)
		}

		run.call("complete", nil)
		b.seesLive("Run again")
		if verdict := eval[string](b, `document.getElementById("verdict").innerText`); !strings.HasPrefix(verdict, "Done") || strings.Contains(verdict, "exit status 1") {
			t.Errorf("after a failure and a success, the page says %q", verdict)
		}

		b.follow("link", "Subject: github:example/site#1")
		b.sees("Received by the github webhook from octocat", "Attempt 1 by build-1 failed", "after a retry by its owner ($1.25)", "and unknown for 1 run", "Open at forge.example")

		b.open("endpoints/" + e.Slug)
		b.sees("Its agent", "Nothing to do", "of $20.00 a day")

		deliver("outsider", "A typo", fmt.Sprintf("First line\nsecond%cline", 0x200B))
		b.open("events/" + b.Owner.Do("GET /events?disposition=quarantined", nil).Str("events.0.id"))
		b.until(idle, `board.find("button", "Release").form.innerText.includes(%s)`, "First line\nsecond⟦U+200B⟧line")
	})
}
