package event

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/page"
)

// Filter picks a page of events.
type Filter struct {
	WebhookID   string      `json:"webhook_id,omitempty" doc:"Only this webhook's."`
	Disposition Disposition `json:"disposition,omitempty" enum:"queued,dropped,quarantined,discarded"`
	page.Search
	page.Request
}

// List is a page of events.
type List struct {
	Events []Event `json:"events"`
	page.Reach
}

func (in Filter) takes(who endpoint.Caller, d Disposition) bool {
	return visible(who, d) && (in.Disposition == "" || in.Disposition == d.Public())
}

// List returns the events of an endpoint that the caller reaches or, for an owner
// who names none, of all theirs, newest first. That takes in what deleted webhooks
// and revoked endpoints left. It merges the top of one index range per endpoint,
// disposition, webhook and queue, so what the caller may not see costs nothing.
func (h *History) List(ctx context.Context, who endpoint.Caller, endpointID string, in Filter) (List, error) {
	if eventID, ok := in.WholeID(in.Request); ok {
		if found, err := h.load(ctx, who, endpointID, in, []string{eventID}); err != nil || len(found) > 0 {
			return List{Events: found}, err
		}
	}
	ranges, err := h.ranges(ctx, who, endpointID, in)
	if err != nil {
		return List{}, err
	}
	ids, reach, err := in.Scan(in.Request, ranges)
	if err != nil {
		return List{}, err
	}
	found, err := h.load(ctx, who, endpointID, in, ids)
	return List{found, reach}, err
}

// load applies the filters again, since an event may have been released since the scan.
func (h *History) load(ctx context.Context, who endpoint.Caller, endpointID string, in Filter, ids []string) ([]Event, error) {
	events, err := db.All(ctx, h.db, func(e *Event) []any { return append(e.fields(), &e.Endpoint) },
		`SELECT `+columns+`, `+slugColumn+` FROM events WHERE id = ANY($1) AND origin_id <> endpoint_id`, ids)
	events = slices.DeleteFunc(events, func(e Event) bool {
		return !who.Reaches(e.OwnerID, e.EndpointID) || !who.Drains(e.Queue) || !in.takes(who, e.Disposition) ||
			endpointID != "" && e.EndpointID != endpointID || in.WebhookID != "" && e.OriginID != in.WebhookID
	})
	slices.SortFunc(events, func(a, b Event) int { return strings.Compare(b.ID, a.ID) })
	for i := range events {
		events[i] = events[i].Shown()
	}
	return events, err
}

// rangeOf takes a condition whose parameters begin at $4.
func (h *History) rangeOf(ctx context.Context, where string, args ...any) page.Range {
	return func(before page.Entry, n int) ([]page.Entry, error) {
		return db.All(ctx, h.db, (*page.Entry).Fields, `SELECT id, title, received_at FROM events WHERE `+where+`
			AND received_at <= $1 AND (received_at < $1 OR id < $2) ORDER BY received_at DESC, id DESC LIMIT $3`,
			append([]any{before.At, before.ID, n}, args...)...)
	}
}

func (h *History) ranges(ctx context.Context, who endpoint.Caller, endpointID string, in Filter) (ranges []page.Range, err error) {
	endpointIDs := []string{endpointID}
	switch {
	case endpointID != "":
	case in.Disposition == Quarantined && in.WebhookID == "":
		return []page.Range{h.rangeOf(ctx, `owner_id = $4 AND disposition = 'quarantined'`, who.OwnerID)}, nil
	default:
		if endpointIDs, err = db.Values[string](ctx, h.db, `SELECT id FROM endpoints WHERE owner_id = $1`, who.OwnerID); err != nil {
			return nil, err
		}
	}
	for _, endpointID := range endpointIDs {
		dispositions, err := db.Distinct(ctx, h.db, "disposition", "events", `endpoint_id = $1`, endpointID)
		if err != nil {
			return nil, err
		}
		for _, d := range dispositions {
			if !in.takes(who, Disposition(d)) {
				continue
			}
			found, err := h.rangesOn(ctx, who, endpointID, d, in.WebhookID)
			if err != nil {
				return nil, err
			}
			ranges = append(ranges, found...)
		}
	}
	return ranges, nil
}

// rangesOn returns where the endpoint has events of one webhook, or of any.
func (h *History) rangesOn(ctx context.Context, who endpoint.Caller, endpointID, disposition, webhookID string) (ranges []page.Range, err error) {
	const scope = `endpoint_id = $1 AND disposition = $2`
	origins := []string{webhookID}
	if webhookID == "" {
		if origins, err = db.Distinct(ctx, h.db, "origin_id", "events", scope, endpointID, disposition); err != nil {
			return nil, err
		}
	}
	for _, origin := range origins {
		if origin == endpointID { // work that the owner pushed
			continue
		}
		queues, err := db.Distinct(ctx, h.db, "queue", "events", scope+` AND origin_id = $3`, endpointID, disposition, origin)
		if err != nil {
			return nil, err
		}
		for _, queue := range queues {
			if who.Drains(queue) {
				ranges = append(ranges, h.rangeOf(ctx, `endpoint_id = $4 AND disposition = $5 AND origin_id = $6 AND queue = $7`, endpointID, disposition, origin, queue))
			}
		}
	}
	return ranges, nil
}

// HeldUpTo counts an owner's quarantine, and stops at limit.
func (h *History) HeldUpTo(ctx context.Context, ownerID string, limit int) (int, error) {
	return db.Value[int](ctx, h.db, `SELECT COUNT(*) FROM (
		SELECT 1 FROM events WHERE owner_id = $1 AND disposition = 'quarantined' ORDER BY received_at LIMIT $2) AS held`, ownerID, limit)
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
