// Package timeline answers "what happened to this?" by putting what each part
// has recorded of a todo or a delivery in one order.
package timeline

import (
	"context"
	"slices"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/forge"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/intake"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// maxEach bounds each kind of hint and of alert.
const maxEach = 20

// Timelines reads from the parts. It stores nothing.
type Timelines struct {
	Clock     clockwork.Clock
	Queue     *queue.Queue
	History   *event.History
	Webhooks  *webhook.Webhooks
	Hooks     *hook.Hooks
	Doorbells *doorbell.Doorbells
	Outbox    *outbox.Outbox
	Intake    *intake.Intake
	Forge     *forge.Verbs
}

// Timeline is what happened to a todo.
type Timeline struct {
	Entries         []Entry `json:"timeline" doc:"Oldest first."`
	WebhookID       string  `json:"webhook_id,omitempty" doc:"The webhook that took its delivery."`
	EndpointRevoked bool    `json:"endpoint_revoked,omitempty" doc:"A retry must name another endpoint."`
}

// How an entry went, if that can be said.
const (
	good     = "good"
	doubtful = "warn"
	bad      = "bad"
	ongoing  = "busy"
)

// Entry is one thing that happened.
type Entry struct {
	At      time.Time       `json:"at"`
	Kind    string          `json:"kind" enum:"delivery,trust,decision,added,hook,doorbell,attempt,forge,state,alert"`
	Text    string          `json:"text" doc:"One line. It may quote a sender's or a worker's name."`
	Until   time.Time       `json:"until,omitzero" doc:"When the wait that it tells of ends, if that is known."`
	Tone    string          `json:"tone,omitempty" enum:"good,warn,bad,busy"`
	Attempt *queue.Reported `json:"attempt,omitempty"`
}

// OfTodo returns a todo's timeline.
func (s *Timelines) OfTodo(ctx context.Context, who access.Caller, in wire.TodoRef) (t Timeline, err error) {
	todo, err := s.Queue.Story(ctx, who, in)
	if err != nil {
		return t, err
	}
	t.EndpointRevoked = todo.Revoked
	origin := []Entry{{At: todo.CreatedAt, Kind: "added", Text: "Added by its owner"}}
	if todo.EventID != "" {
		e, _, err := s.History.Find(ctx, who, event.Ref{ID: todo.EventID})
		if err != nil {
			return t, err
		}
		// A later replay is another todo's story.
		origin = slices.DeleteFunc(Arrival(e), func(e Entry) bool { return e.At.After(todo.CreatedAt) })
		t.WebhookID = e.OriginID
	}
	hints, err := s.hints(ctx, who, todo)
	if err != nil {
		return t, err
	}
	activity, err := s.Forge.Activity(ctx, todo.ID)
	if err != nil {
		return t, err
	}
	alerts, err := s.alerts(ctx, who, todo)
	// This order settles what happened in one instant.
	t.Entries = slices.Concat(origin, firstWait(todo), hints, attempts(todo), atForge(activity), postponements(todo), lastMove(todo), alerts)
	slices.SortStableFunc(t.Entries, func(a, b Entry) int { return a.At.Compare(b.At) })
	return t, err
}

// hints takes in those that gave only a count, while the todo was pending before its first claim.
func (s *Timelines) hints(ctx context.Context, who access.Caller, todo queue.Story) (entries []Entry, err error) {
	from, until := todo.CreatedAt, s.Clock.Now()
	if firstWait(todo) != nil {
		from = todo.ReadyAt
	}
	switch {
	case len(todo.Attempts) > 0:
		until = todo.Attempts[0].ClaimedAt
	case !todo.FinishedAt.IsZero():
		until = todo.FinishedAt
	case todo.WaitsFor() != "": // it is in no count
		until = todo.ReadyAt
	}
	calls, err := s.Hooks.About(ctx, todo.ID, todo.EndpointID, todo.Queue, from, until, maxEach)
	if err != nil {
		return nil, err
	}
	for _, c := range calls {
		if !who.Manages() {
			c.URL = ""
		}
		entries = append(entries, called(c))
	}
	rings, err := s.Doorbells.About(ctx, todo.ID, todo.EndpointID, from, until, maxEach)
	for _, r := range rings {
		entries = append(entries, rung(r))
	}
	return entries, err
}

func (s *Timelines) alerts(ctx context.Context, who access.Caller, todo queue.Story) (entries []Entry, err error) {
	var found []outbox.Notification
	if todo.Cause == wire.EndpointRevoked {
		if found, err = s.Outbox.AboutRevocation(ctx, todo.EndpointID); err != nil {
			return nil, err
		}
	}
	for _, about := range []string{todo.EventID, todo.ID} {
		more, err := s.Outbox.About(ctx, about, maxEach)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	for _, n := range found {
		if !who.Manages() {
			n.Sink = "a sink"
		}
		entries = append(entries, alerted(n))
	}
	return entries, nil
}
