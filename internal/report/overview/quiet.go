package overview

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/duration"
)

// quiet is the reasons for which work may not have arrived: silent webhooks, and the last day's downtime.
func (s *Overviews) quiet(ctx context.Context, ownerID string, live []endpoint.Endpoint, now time.Time) (items []Item, err error) {
	silent, err := s.Webhooks.Silent(ctx, ownerID)
	if err != nil || len(live) == 0 {
		return nil, err
	}
	for _, w := range silent {
		items = append(items, item("webhook_silent", "The webhook "+w.String()+" is silent",
			"no delivery for "+duration.Rough(now.Sub(w.Since))+"; one is expected every "+duration.Format(w.Every()), "webhooks/"+w.ID))
	}
	after := slices.MinFunc(live, func(a, b endpoint.Endpoint) int { return a.CreatedAt.Compare(b.CreatedAt) }).CreatedAt
	if now.Sub(after) > recent {
		after = now.Add(-recent)
	}
	loss, err := s.Silence.LossAfter(ctx, ownerID, after)
	if len(loss.Down) > 0 {
		items = append(items, item("downtime", "The server was down "+loss.Down.String(), loss.Down.In(time.UTC), "events"))
	}
	for _, w := range loss.Webhooks {
		items = append(items, item("downtime", "The webhook "+w.String()+" may have missed deliveries", "send the failed ones again from its sender", "webhooks/"+w.ID))
	}
	return items, err
}
