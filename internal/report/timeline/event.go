package timeline

import (
	"context"
	"errors"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// Outcome is what came of a delivery, and what could.
type Outcome struct {
	Todos          []wire.Todo `json:"todos" doc:"Oldest first. Those past the retention are gone."`
	WouldTrust     []string    `json:"would_trust,omitempty" doc:"For one in quarantine: whom a release with trust would now add to the webhook's trusted_actors."`
	WebhookDeleted bool        `json:"webhook_deleted,omitempty"`
}

// OfEvent returns a delivery's outcome.
func (s *Timelines) OfEvent(ctx context.Context, who access.Caller, in event.Ref) (o Outcome, err error) {
	e, headers, err := s.History.Find(ctx, who, in)
	if err != nil {
		return o, err
	}
	if o.Todos, err = s.Queue.OfEvent(ctx, e.ID); err != nil {
		return o, err
	}
	w, err := s.Webhooks.Find(ctx, who, e.OriginID)
	switch {
	case fault.Is(err, fault.NotFound):
		o.WebhookDeleted, err = true, nil
	case err == nil && e.Disposition == event.Quarantined && w.Actors != nil:
		o.WouldTrust, err = s.Intake.Strangers(ctx, w, e, headers)
	}
	if errors.Is(err, event.ErrDamaged) { // its page must still open, so that it can be discarded
		err = nil
	}
	return o, err
}
