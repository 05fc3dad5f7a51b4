package digest

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// measureDowntime always needs attention, so that a digest which is sent only then never passes over it.
func measureDowntime(ctx context.Context, s *Digests, rep *report, since time.Time) error {
	loss, err := s.Silence.LossAfter(ctx, rep.ownerID, since)
	if err != nil || len(loss.Down) == 0 {
		return err
	}
	const shown = 5
	var names []string
	for _, w := range loss.Webhooks[:min(len(loss.Webhooks), shown)] {
		names = append(names, w.String())
	}
	lost := list(", ", append(names, some(len(loss.Webhooks)-len(names), "more"))...)
	rep.down = loss.Down
	rep.others = append(rep.others, entry{
		name: "Server down", facts: loss.Down.String() + text.Prefixed("; deliveries may be lost on ", lost), attention: true, path: "/",
	})
	return nil
}

func measureSilence(ctx context.Context, s *Digests, rep *report, _ time.Time) error {
	found, err := s.Silence.Webhooks.Silent(ctx, rep.ownerID)
	return each(found, err, func(w webhook.Overdue) {
		if rep.covers(w.Queue) {
			facts := w.String() + ", for " + duration.Rough(rep.at.Sub(w.Since)) + " (expects one every " + duration.Format(w.Every()) + ")"
			rep.others = append(rep.others, entry{name: "Silent webhook", facts: facts, attention: true, path: "/webhooks/" + w.ID})
		}
	})
}
