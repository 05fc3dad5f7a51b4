package interop

import (
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func waitingWork(_ *testing.T, b *tab) {
	type J = testbed.J
	e := b.Owner.Vend(J{"max_attempts": 1, "max_subject_claims_per_hour": 1})
	b.must(b.driver.setZone("Asia/Tokyo"))
	b.signIn()
	b.open("endpoints/" + e.Slug)
	eval[bool](b, `!document.getElementById("add-todo").showModal()`)
	b.fill("Title", "Cut the release")
	b.fill("Subject", markup("subject"))
	eval[string](b, `board.scope().querySelector("[name=not_before]").value = "2099-01-31T09:00"`)
	b.follow("button", "Add todo")
	later := b.Owner.Do("GET /todos", nil).Has(J{"todos.0.not_before": "2099-01-31T00:00:00Z", "todos.0.subject": markup("subject")}).Str("todos.0.id")

	_, deliver := gitHubHook(b, e)
	looping := deadLetter(e, deliver("octocat", "The build fails", "").Str("todos.0.id"), "No luck")
	b.Owner.Do("POST /events/"+b.Owner.Do("GET /todos/"+looping, nil).Str("event_id")+"/replay", nil).OK()
	deadLetter(e, e.Push(), "No luck")
	e.Push(J{"subject": "deploy", "priority": "high"})
	e.Push(J{"subject": "deploy"})
	b.Advance(time.Minute)

	b.visit("")
	b.sees("A possible loop", "github:example/site#1", "1 waiting for a start time", "1 waiting under the cap for one subject")
	b.visit("todos", "subject")
	b.sees("Waits for its turn", "high priority", "until Jan 31, 2099, 09:00:00", "forge.example ↗")
	b.visit("todos/"+later, "subject")
	b.follow("button", "Start now")
	b.sees("Ready to be claimed")
	b.follow("link", markup("subject"))
	b.inspect("a subject's page", "subject")
	b.follow("link", "Its todos")
	if rows := eval[int](b, `document.querySelectorAll(".rows > li").length`); rows != 1 {
		b.T.Errorf("the subject's list has %d rows", rows)
	}

	b.visit("todos/" + looping)
	b.follow("button", "Dismiss")
	b.sees("its owner dismissed it")
	b.visit("todos?state=dead_letter")
	b.result("Retry all")
	b.sees("Retried 1 dead letter")
	b.visit("todos?state=pending&subject=deploy")
	b.result("Cancel all")
	b.sees("Canceled 1 todo")
	b.Owner.Do("GET /todos?state=canceled", nil).Has(J{"todos.#": 2})
}
