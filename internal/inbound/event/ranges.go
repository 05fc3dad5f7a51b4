package event

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/page"
)

const (
	// delivered leaves out work that its owner pushed, and lets a query use events_by_owner.
	delivered = `origin_id <> endpoint_id`
	// searched is the text of a page.Entry.
	searched = `delivery_id` + page.Break + `actor` + page.Break + `subject` + page.Break + `title`
)

// head is a range of events_by_endpoint, with the time of its newest event.
type head struct {
	endpointID, disposition, originID, queue string
	newest                                   time.Time
}

// selectHeads hops along the index, one column after another, so it costs a few
// lookups a range however long each is. It is one statement because an owner may
// have thousands. An origin that is the endpoint itself is work that its owner pushed.
const selectHeads = `WITH RECURSIVE dispositions (e, d) AS (
		SELECT id, (SELECT disposition FROM events WHERE endpoint_id = endpoints.id ORDER BY disposition LIMIT 1) FROM endpoints WHERE id = ANY($1)
		UNION ALL
		SELECT e, (SELECT disposition FROM events WHERE endpoint_id = e AND disposition > d ORDER BY disposition LIMIT 1) FROM dispositions WHERE d IS NOT NULL
	), origins (e, d, o) AS (
		SELECT e, d, (SELECT origin_id FROM events WHERE endpoint_id = e AND disposition = d AND origin_id >= $2 ORDER BY origin_id LIMIT 1) FROM dispositions WHERE d IS NOT NULL
		UNION ALL
		SELECT e, d, (SELECT origin_id FROM events WHERE endpoint_id = e AND disposition = d AND origin_id > o ORDER BY origin_id LIMIT 1) FROM origins WHERE o IS NOT NULL AND $2 = ''
	), queues (e, d, o, q) AS (
		SELECT e, d, o, (SELECT queue FROM events WHERE endpoint_id = e AND disposition = d AND origin_id = o ORDER BY queue LIMIT 1) FROM origins WHERE o <> e AND $2 IN ('', o)
		UNION ALL
		SELECT e, d, o, (SELECT queue FROM events WHERE endpoint_id = e AND disposition = d AND origin_id = o AND queue > q ORDER BY queue LIMIT 1) FROM queues WHERE q IS NOT NULL
	)
	SELECT e, d, o, q, (SELECT received_at FROM events WHERE endpoint_id = e AND disposition = d AND origin_id = o AND queue = q AND received_at <= $3 ORDER BY received_at DESC LIMIT 1)
	FROM queues WHERE q IS NOT NULL`

// heads returns the newest first.
func (h *History) heads(ctx context.Context, endpointIDs []string, webhookID string, before time.Time) ([]head, error) {
	heads, err := db.All(ctx, h.db, func(h *head) []any { return []any{&h.endpointID, &h.disposition, &h.originID, &h.queue, &h.newest} },
		selectHeads, endpointIDs, webhookID, before)
	slices.SortFunc(heads, func(a, b head) int { return b.newest.Compare(a.newest) })
	return heads, err
}

// LastDelivery returns when a webhook's last stored event in a period came, or the zero time. A handshake is none.
func (h *History) LastDelivery(ctx context.Context, endpointID, webhookID string, after, until time.Time) (last time.Time, err error) {
	heads, err := h.heads(ctx, []string{endpointID}, webhookID, until)
	for _, at := range heads {
		if !at.newest.After(after) {
			break
		}
		// A note cannot match, since JSON escapes its quotes.
		found, err := db.Value[time.Time](ctx, h.db, `SELECT received_at FROM events WHERE endpoint_id = $1 AND disposition = $2 AND origin_id = $3 AND queue = $4
			AND received_at > $5 AND received_at <= $6 AND trace NOT LIKE '%"stage":"`+string(Handshake)+`"%' ORDER BY received_at DESC LIMIT 1`,
			at.endpointID, at.disposition, at.originID, at.queue, after, until)
		if err == nil {
			last, after = found, found
		} else if err = db.Or(err, nil); err != nil {
			return last, err
		}
	}
	return last, err
}

// ranges returns where the events are that the caller may see and the filter takes.
func (h *History) ranges(ctx context.Context, who access.Caller, endpointID string, in Filter) (ranges []page.Range, err error) {
	// It takes a condition whose parameters begin at $4.
	add := func(newest time.Time, where string, args ...any) {
		sql := `SELECT id, ` + in.Text(searched) + `, received_at FROM events WHERE ` + where + `
			AND received_at <= $1 AND (received_at < $1 OR id < $2) ORDER BY received_at DESC, id DESC LIMIT $3`
		ranges = append(ranges, page.Range{Newest: newest, Read: func(before page.Entry, n int) ([]page.Entry, error) {
			return db.All(ctx, h.db, (*page.Entry).Fields, sql, append([]any{before.At, before.ID, n}, args...)...)
		}})
	}
	endpointIDs := []string{endpointID}
	switch {
	case endpointID != "":
	case in.WebhookID == "":
		for _, d := range dispositions {
			if in.takes(who, d) {
				add(time.Time{}, `owner_id = $4 AND disposition = $5 AND `+delivered, who.OwnerID(), d)
			}
		}
		return ranges, nil
	default: // a webhook that was deleted, and may have been on any
		if endpointIDs, err = endpoint.IDs(ctx, h.db, who.OwnerID()); err != nil {
			return nil, err
		}
	}
	_, before, err := in.Before()
	if err != nil {
		return nil, err
	}
	heads, err := h.heads(ctx, endpointIDs, in.WebhookID, before)
	for _, at := range heads {
		if !at.newest.IsZero() && in.takes(who, Disposition(at.disposition)) && who.Drains(at.queue) {
			add(at.newest, `endpoint_id = $4 AND disposition = $5 AND origin_id = $6 AND queue = $7`, at.endpointID, at.disposition, at.originID, at.queue)
		}
	}
	return ranges, err
}
