package event

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/page"
)

// Filter picks a page of events.
type Filter struct {
	WebhookID   string      `json:"webhook_id,omitempty" doc:"Only this webhook's."`
	Disposition Disposition `json:"disposition,omitempty" enum:"queued,dropped,quarantined,discarded"`
	page.Request
}

// List is a page of events.
type List struct {
	Events []Event `json:"events"`
	page.Next
}

// onPage takes the cursor's time and id, and how many to fetch, as $1 to $3.
const onPage = ` AND received_at <= $1 AND (received_at < $1 OR id < $2) ORDER BY received_at DESC, id DESC LIMIT $3`

// List returns an endpoint's events, newest first. The caller must reach the
// endpoint. It merges the top of one index range per disposition, webhook and
// queue, so what the caller may not see costs nothing.
func (h *History) List(ctx context.Context, who endpoint.Caller, endpointID string, in Filter) (List, error) {
	beforeID, beforeTime, err := in.Before()
	if err != nil {
		return List{}, err
	}
	events := []Event{}
	for _, d := range []Disposition{Queued, Dropped, Withheld, Quarantined, Discarded} {
		if !visible(who, d) || in.Disposition != "" && in.Disposition != d.Public() {
			continue
		}
		ranges, err := h.ranges(ctx, endpointID, d, in.WebhookID)
		if err != nil {
			return List{}, err
		}
		for _, r := range ranges {
			if !who.Drains(r.queue) {
				continue
			}
			found, err := db.All(ctx, h.db, (*Event).fields,
				`SELECT `+columns+` FROM events WHERE endpoint_id = $4 AND disposition = $5 AND origin_id = $6 AND queue = $7`+onPage,
				beforeTime, beforeID, in.Fetch(), endpointID, d, r.webhookID, r.queue)
			if err != nil {
				return List{}, err
			}
			events = append(events, found...)
		}
	}
	return pageOf(in.Request, events), nil
}

type indexRange struct{ webhookID, queue string }

// ranges returns where the endpoint has events of one webhook, or of any.
func (h *History) ranges(ctx context.Context, endpointID string, d Disposition, webhookID string) (ranges []indexRange, err error) {
	const scope = `endpoint_id = $1 AND disposition = $2`
	origins := []string{webhookID}
	if webhookID == "" {
		if origins, err = db.Distinct(ctx, h.db, "origin_id", "events", scope, endpointID, d); err != nil {
			return nil, err
		}
	}
	for _, origin := range origins {
		if origin == endpointID { // work that the owner pushed
			continue
		}
		queues, err := db.Distinct(ctx, h.db, "queue", "events", scope+` AND origin_id = $3`, endpointID, d, origin)
		if err != nil {
			return nil, err
		}
		for _, queue := range queues {
			ranges = append(ranges, indexRange{origin, queue})
		}
	}
	return ranges, nil
}

// Quarantine returns what is held on all of an owner's endpoints, newest first.
// It takes in what deleted webhooks and revoked endpoints left there.
func (h *History) Quarantine(ctx context.Context, ownerID string, in Filter) (List, error) {
	beforeID, beforeTime, err := in.Before()
	if err != nil {
		return List{}, err
	}
	events, err := db.All(ctx, h.db, (*Event).fields,
		`SELECT `+columns+` FROM events WHERE owner_id = $4 AND disposition = 'quarantined' AND ($5 = '' OR origin_id = $5)`+onPage,
		beforeTime, beforeID, in.Fetch(), ownerID, in.WebhookID)
	return pageOf(in.Request, events), err
}

func pageOf(r page.Request, events []Event) List {
	events, next := page.Merge(r, events, func(e Event) string { return e.ID })
	for i := range events {
		events[i] = events[i].Shown()
	}
	return List{events, next}
}

// Held counts what one webhook has in quarantine.
type Held struct {
	WebhookID, Source, Slug string
	Count, New              int
}

// HeldByWebhook sums up an owner's quarantine in some queues, or in all if none
// is given. What came after since is new. It counts in an index, since rows are large.
func (h *History) HeldByWebhook(ctx context.Context, ownerID string, queues []string, since time.Time) ([]Held, error) {
	return db.All(ctx, h.db, func(h *Held) []any { return []any{&h.WebhookID, &h.Source, &h.Slug, &h.Count, &h.New} },
		`SELECT origin_id, (SELECT source FROM events WHERE endpoint_id = held.id AND disposition = 'quarantined' AND origin_id = held.origin_id LIMIT 1),
			slug, total, fresh
		FROM (
			SELECT e.id, e.slug, v.origin_id, COUNT(*) AS total, COUNT(*) FILTER (WHERE v.received_at > $2) AS fresh
			FROM endpoints e JOIN events v ON v.endpoint_id = e.id AND v.disposition = 'quarantined'
			WHERE e.owner_id = $1 AND ($3 OR v.queue = ANY($4)) GROUP BY e.id, v.origin_id
		) AS held ORDER BY origin_id`, ownerID, since, len(queues) == 0, queues)
}
