package alerter

import (
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// NotifyOwner puts a message in the outbox. No reply comes back.
func (a *Alerter) NotifyOwner(ctx context.Context, who access.Caller, in wire.NotifyInput) (wire.Notified, error) {
	e, err := a.Endpoints.Live(ctx, who, in.EndpointRef)
	if err != nil {
		return wire.Notified{}, err
	}
	where := outbox.Where{OwnerID: e.OwnerID, EndpointID: e.ID, Slug: e.Slug}
	if in.TodoID != "" {
		place, err := a.Queue.Place(ctx, who, in.TodoID)
		if err == nil && (place.EndpointID != e.ID || !slices.Contains(e.Queues, place.Queue)) {
			err = fault.Missing("todo")
		}
		if err != nil {
			return wire.Notified{}, err
		}
		where = outbox.Where(place)
	}
	if text.Line(in.Title, 2) == "" {
		return wire.Notified{}, fault.Invalid("title", "must not be empty")
	}
	sinks, err := a.raise(ctx, outbox.FromAgent(where, in.Title, sink.Severity(in.Severity), in.TodoID))
	return wire.Notified{Sinks: sinks}, err
}
