package outbox

import (
	"fmt"
	"net/url"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/money"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// SubjectCapped is the event for a subject that has started perHour runs in an
// hour, which is often a loop. until is the zero time if it waits for its owner.
func SubjectCapped(where Where, about string, perHour int, until time.Time) Event {
	heading, next := "Possible loop", "Further work on it waits until "+until.UTC().Format("15:04")+" UTC."
	if until.IsZero() {
		heading, next = "Loop stopped", "That makes three hours in a row, so further work on it waits until you retry it."
	}
	return Event{
		Where: where, kind: TypeSubjectCapped, severity: sink.High, key: heading + " " + where.EndpointID + " " + about,
		subject: subject{
			Heading: heading + " · " + where.Slug, Title: "capped subject " + Quote(about),
			Text: fmt.Sprintf("%s has had %s on %s within an hour, which is its cap. %s If the agent is answering itself, add its login to the webhook's ignored actors.",
				Quote(about), text.Plural(perHour, "run"), where.Slug, next),
			Path: "/todos?endpoint=" + where.Slug + "&subject=" + url.QueryEscape(about), EventID: where.EventID,
		},
	}
}

// BudgetReached is the event for an endpoint that has spent its budget, and has room again at until.
func BudgetReached(where Where, budget money.USD, until time.Time) Event {
	return Event{
		Where: where, kind: TypeBudgetReached, severity: sink.High, key: fmt.Sprint("budget ", where.EndpointID, " ", budget),
		subject: subject{
			Heading: "Budget reached · " + where.Slug, Title: "spent budget of " + where.Slug,
			Text: fmt.Sprintf("%s has reached its budget of %s a day. Its work waits until %s UTC, or until you run: switchboard endpoint change %[1]s --max-cost-per-day DOLLARS",
				where.Slug, budget, until.UTC().Format("Mon 15:04")),
			Path: "/endpoints/" + where.Slug,
		},
	}
}

// Postponed is Stalled for work that its worker keeps putting off. since is when the oldest of it was made.
func Postponed(where Where, count int, since, now time.Time) Event {
	e := Stalled(where, count, since, now, "")
	e.key, e.subject.Heading = "postponed "+where.EndpointID+" "+where.Queue, "Work postponed · "+where.Queue
	e.subject.Title = "postponed work in " + where.Queue + " of " + where.Slug
	e.subject.Text = fmt.Sprintf("The worker of %s has put off %s in %s for over an hour. It may have met a rate or usage limit.",
		where.Slug, text.Plural(count, "todo"), where.Queue)
	e.subject.Path = "/todos?state=waiting&endpoint=" + where.Slug + "&queue=" + where.Queue
	return e
}
