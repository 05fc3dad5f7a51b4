package webhook

import (
	"cmp"
	"context"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// EventsInput picks a page of deliveries. An owner who names no endpoint gets
// those of all theirs.
type EventsInput struct {
	endpoint.Ref
	event.Filter
}

// Deliveries is what came to webhooks.
type Deliveries struct {
	event.List
	Refusals []Refusal `json:"refusals,omitempty" doc:"What was turned away and not stored, by cause. Only on the first page, and with no disposition or search."`
}

// Events returns what a webhook, or all of an endpoint's or an owner's, has taken and refused.
func (s *Webhooks) Events(ctx context.Context, who access.Caller, in EventsInput) (out Deliveries, err error) {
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
	var e endpoint.Endpoint
	if !who.IsOwner() || in.Endpoint != "" {
		if e, err = s.Endpoints.Get(ctx, who, in.Ref); err != nil {
			return out, err
		}
	}
	if out.List, err = s.History.List(ctx, who, e.ID, in.Filter); err != nil {
		return out, err
	}
	if len(out.Events) == 0 && out.NextCursor == "" && unknown != nil {
		return out, unknown
	}
	if in.Cursor == "" && in.Disposition == "" && in.Search.Search == "" {
		out.Refusals, err = s.Refusals(ctx, who.OwnerID(), e.ID, in.WebhookID)
	}
	return out, err
}
