package alerter

import (
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// NotifyInput is an agent's message to its owner.
type NotifyInput struct {
	endpoint.Ref
	Title    string        `json:"title" doc:"The whole message. It is cut to one line of 120 characters."`
	Severity sink.Severity `json:"severity,omitempty" enum:"low,normal,high" doc:"The default is normal. high may wake a person."`
	TodoID   string        `json:"todo_id,omitempty" doc:"The todo that it is about, to link to."`
}

// Notified is the result of NotifyOwner.
type Notified struct {
	Sinks int `json:"sinks" doc:"How many sinks will pass it on. With 0, nobody is told."`
}

// NotifyOwner puts a message in the outbox. No reply comes back.
func (a *Alerter) NotifyOwner(ctx context.Context, who access.Caller, in NotifyInput) (Notified, error) {
	e, err := a.Endpoints.Live(ctx, who, in.Ref)
	if err != nil {
		return Notified{}, err
	}
	where := outbox.Where{OwnerID: e.OwnerID, EndpointID: e.ID, Slug: e.Slug}
	if in.TodoID != "" {
		place, err := a.Queue.Place(ctx, who, in.TodoID)
		if err == nil && (place.EndpointID != e.ID || !slices.Contains(e.Queues, place.Queue)) {
			err = fault.Missing("todo")
		}
		if err != nil {
			return Notified{}, err
		}
		where = outbox.Where(place)
	}
	if text.Line(in.Title, 2) == "" {
		return Notified{}, fault.Invalid("title", "must not be empty")
	}
	sinks, err := a.raise(ctx, outbox.FromAgent(where, in.Title, in.Severity, in.TodoID))
	return Notified{sinks}, err
}
