package event

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/page"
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

func (in Filter) takes(who access.Caller, d Disposition) bool {
	return visible(who, d) && (in.Disposition == "" || in.Disposition == d.Public())
}

// List returns the events of an endpoint that the caller reaches or, for an owner
// who names none, of all theirs, newest first. That takes in what deleted webhooks
// and revoked endpoints left. It merges the top of one index range per disposition
// and, on one endpoint, per webhook and queue, so what the caller may not see costs nothing.
func (h *History) List(ctx context.Context, who access.Caller, endpointID string, in Filter) (List, error) {
	found, reach, err := page.Find(in.Search, in.Request,
		func() ([]page.Range, error) { return h.ranges(ctx, who, endpointID, in) },
		func(ids []string) ([]Event, error) { return h.load(ctx, who, endpointID, in, ids) })
	return List{found, reach}, err
}

// load applies the filters again, since an event may have been released since the scan.
func (h *History) load(ctx context.Context, who access.Caller, endpointID string, in Filter, ids []string) ([]Event, error) {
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

// QuarantinedUpTo counts an owner's quarantine, and stops at limit.
func (h *History) QuarantinedUpTo(ctx context.Context, ownerID string, limit int) (int, error) {
	return db.Value[int](ctx, h.db, `SELECT COUNT(*) FROM (
		SELECT 1 FROM events WHERE owner_id = $1 AND disposition = 'quarantined' ORDER BY received_at LIMIT $2) AS held`, ownerID, limit)
}

// Quarantine counts what one webhook has in quarantine.
type Quarantine struct {
	WebhookID, Source, Slug string
	Count, New              int
}

// QuarantinedByWebhook sums up an owner's quarantine in some queues, or in all if none
// is given. What came after since is new. It counts in an index, since rows are large.
func (h *History) QuarantinedByWebhook(ctx context.Context, ownerID string, queues []string, since time.Time) ([]Quarantine, error) {
	endpointIDs, err := endpoint.IDs(ctx, h.db, ownerID)
	if err != nil {
		return nil, err
	}
	return db.All(ctx, h.db, func(h *Quarantine) []any { return []any{&h.WebhookID, &h.Source, &h.Slug, &h.Count, &h.New} },
		`SELECT origin_id, (SELECT source FROM events WHERE endpoint_id = held.endpoint_id AND disposition = 'quarantined' AND origin_id = held.origin_id LIMIT 1),
			(SELECT slug FROM endpoints WHERE id = held.endpoint_id), total, fresh
		FROM (
			SELECT endpoint_id, origin_id, COUNT(*) AS total, COUNT(*) FILTER (WHERE received_at > $2) AS fresh FROM events
			WHERE endpoint_id = ANY($1) AND disposition = 'quarantined' AND ($3 OR queue = ANY($4)) GROUP BY endpoint_id, origin_id
		) AS held ORDER BY origin_id`, endpointIDs, since, len(queues) == 0, queues)
}
