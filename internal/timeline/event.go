package timeline

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/event"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/queue"
	"github.com/switchboard/switchboard/internal/webhook"
)

// Outcome is what came of a delivery, and what could.
type Outcome struct {
	Todos          []queue.Todo `json:"todos" doc:"Oldest first. Those past the retention are gone."`
	WouldTrust     []string     `json:"would_trust,omitempty" doc:"For one in quarantine: whom a release with trust would now add to the webhook's trusted_actors."`
	WebhookDeleted bool         `json:"webhook_deleted,omitempty"`
}

// OfEvent returns a delivery's outcome.
func (s *Timelines) OfEvent(ctx context.Context, who endpoint.Caller, in event.Ref) (o Outcome, err error) {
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
		o.WouldTrust, err = s.strangers(ctx, w, e, headers)
	}
	return o, err
}

// strangers reads the payload as a release will. The trace names only those of the time, and may cut the list.
func (s *Timelines) strangers(ctx context.Context, w *webhook.Stored, e event.Event, headers []byte) ([]string, error) {
	var kept map[string]string
	if err := json.Unmarshal(headers, &kept); err != nil {
		return nil, err
	}
	header := http.Header{}
	for name, value := range kept {
		header.Set(name, value)
	}
	release, err := s.Uploads.Reserve(ctx, int64(e.PayloadSize))
	if err != nil {
		return nil, err
	}
	defer release()
	payload, err := s.History.WholePayload(ctx, e)
	if err != nil {
		return nil, err
	}
	names, _ := w.Actors.Strangers(w.Source.Describe(header, payload))
	return names, nil
}
