package webhook

import (
	"cmp"
	"context"

	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/event"
	"github.com/switchboard/switchboard/internal/fault"
)

// EventsInput picks a page of deliveries. An owner may leave out the endpoint
// for a webhook's, or for all that are in quarantine.
type EventsInput struct {
	endpoint.Ref
	event.Filter
}

// Deliveries is what came to webhooks.
type Deliveries struct {
	event.List
	Refusals []Refusal `json:"refusals,omitempty" doc:"What was turned away and not stored, by cause. Only on the first page, and with no disposition."`
}

// Events returns what a webhook, or all of an endpoint's, has taken and refused.
func (s *Webhooks) Events(ctx context.Context, who endpoint.Caller, in EventsInput) (out Deliveries, err error) {
	var unknown error
	if in.WebhookID != "" {
		w, err := s.Find(ctx, who, in.WebhookID)
		switch {
		case err == nil:
			in.Endpoint = cmp.Or(in.Endpoint, w.EndpointID)
		case fault.Is(err, fault.NotFound):
			unknown = err // unless it was deleted, and its events are still here
		default:
			return out, err
		}
	}
	switch {
	case who.Agent != nil || in.Endpoint != "":
		out, err = s.eventsOn(ctx, who, in)
	case in.Disposition == event.Quarantined:
		out.List, err = s.history.Quarantine(ctx, who.OwnerID, in.Filter)
	case unknown == nil:
		err = fault.Invalid("endpoint", "name an endpoint or a webhook_id")
	}
	if err == nil && len(out.Events) == 0 {
		err = unknown
	}
	return out, err
}

func (s *Webhooks) eventsOn(ctx context.Context, who endpoint.Caller, in EventsInput) (out Deliveries, err error) {
	e, err := s.endpoints.Get(ctx, who, in.Ref)
	if err != nil {
		return out, err
	}
	if out.List, err = s.history.List(ctx, who, e.ID, in.Filter); err == nil && in.Cursor == "" && in.Disposition == "" {
		out.Refusals, err = s.refusals(ctx, e.ID, in.WebhookID)
	}
	return out, err
}
