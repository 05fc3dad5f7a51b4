package event

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/id"
	"github.com/switchboard/switchboard/internal/page"
)

// Prefix starts the id of every event.
const Prefix = "ev"

// pruneBatch keeps a deletion short enough that writes pass it by.
const pruneBatch = 200

// History is the deliveries that webhooks have taken.
type History struct {
	db *db.DB
}

// NewHistory returns the history stored in d.
func NewHistory(d *db.DB) *History { return &History{d} }

// visible is what a caller may know of. Quarantine is for the owner alone.
func visible(who endpoint.Caller) []Disposition {
	if who.Agent != nil {
		return []Disposition{Queued, Dropped}
	}
	return []Disposition{Queued, Dropped, Quarantined}
}

// Filter picks a page of an endpoint's events.
type Filter struct {
	WebhookID   string      `json:"webhook_id,omitempty" doc:"Only this webhook's."`
	Disposition Disposition `json:"disposition,omitempty" enum:"queued,dropped,quarantined"`
	page.Request
}

// List is a page of events.
type List struct {
	Events []Event `json:"events"`
	page.Next
}

// List returns an endpoint's events, newest first. The caller must reach the endpoint.
func (h *History) List(ctx context.Context, who endpoint.Caller, endpointID string, in Filter) (List, error) {
	beforeID, beforeTime, err := in.Before()
	if err != nil {
		return List{}, err
	}
	const scope = `endpoint_id = $1 AND disposition = $2`
	events := []Event{}
	for _, disposition := range visible(who) {
		if in.Disposition != "" && in.Disposition != disposition {
			continue
		}
		origins, err := db.Distinct(ctx, h.db, "origin_id", "events", scope, endpointID, disposition)
		if err != nil {
			return List{}, err
		}
		for _, origin := range origins {
			if origin == endpointID || in.WebhookID != "" && in.WebhookID != origin {
				continue
			}
			found, err := db.All(ctx, h.db, (*Event).fields, `SELECT `+columns+` FROM events WHERE `+scope+` AND origin_id = $3
				AND received_at <= $4 AND (received_at < $4 OR id < $5) ORDER BY received_at DESC, id DESC LIMIT $6`,
				endpointID, disposition, origin, beforeTime, beforeID, in.Fetch())
			if err != nil {
				return List{}, err
			}
			// All of a webhook's events are in one queue.
			if len(found) > 0 && who.Drains(found[0].Queue) {
				events = append(events, found...)
			}
		}
	}
	events, next := page.Merge(in.Request, events, func(e Event) string { return e.ID })
	return List{events, next}, nil
}

// Ref picks an event.
type Ref struct {
	ID string `json:"id" doc:"The event's id."`
}

// Detail is an event with its content.
type Detail struct {
	Event
	Headers map[string]string `json:"headers" doc:"The request's headers, without credentials."`
	Payload
}

// Get returns one event.
func (h *History) Get(ctx context.Context, who endpoint.Caller, in Ref) (Detail, error) {
	e, headers, err := h.find(ctx, who, in)
	if err != nil {
		return Detail{}, err
	}
	detail := Detail{Event: e}
	if err := json.Unmarshal(headers, &detail.Headers); err != nil {
		return Detail{}, err
	}
	detail.Payload, err = Inline(ctx, h.db, e.ID, e.PayloadSize)
	return detail, err
}

// ReadInput picks a part of an event's payload.
type ReadInput struct {
	Ref
	Span
}

// ReadPayload returns a part of an event's payload. One in quarantine has no
// todo to be read through.
func (h *History) ReadPayload(ctx context.Context, who endpoint.Caller, in ReadInput) (Part, error) {
	e, _, err := h.find(ctx, who, in.Ref)
	if err != nil {
		return Part{}, err
	}
	return Read(ctx, h.db, e.ID, e.PayloadSize, in.Span)
}

func (h *History) find(ctx context.Context, who endpoint.Caller, in Ref) (e Event, headers []byte, err error) {
	var ownerID string
	e, err = db.One(ctx, h.db, func(e *Event) []any { return append(e.fields(), &headers, &ownerID) },
		`SELECT `+columns+`, headers, (SELECT owner_id FROM endpoints WHERE id = endpoint_id)
		FROM events WHERE id = $1 AND origin_id <> endpoint_id`, in.ID)
	if err == nil && (!who.Reaches(ownerID, e.EndpointID) || !who.Drains(e.Queue) || !slices.Contains(visible(who), e.Disposition)) {
		err = db.ErrNoRows
	}
	return e, headers, db.Or(err, fault.Missing("event"))
}

// Head returns an event's source and the start of its payload, whoever owns it.
func (h *History) Head(ctx context.Context, eventID string) (source string, payload []byte, err error) {
	if source, err = db.Value[string](ctx, h.db, `SELECT source FROM events WHERE id = $1`, eventID); err != nil {
		return "", nil, db.Or(err, fault.Missing("event"))
	}
	payload, err = readPayload(ctx, h.db, eventID, 0, MaxPart)
	return source, payload, err
}

// Prune removes events from before the cutoff that no todo needs.
func (h *History) Prune(ctx context.Context, cutoff time.Time) error {
	for after := ""; ; {
		ids, err := db.Values[string](ctx, h.db, `SELECT id FROM events
			WHERE id > $1 AND id < $2 AND NOT EXISTS (SELECT 1 FROM todos WHERE event_id = events.id)
			ORDER BY id LIMIT $3`, after, id.Floor(Prefix, cutoff), pruneBatch)
		if err != nil || len(ids) == 0 {
			return err
		}
		err = h.db.Tx(ctx, func(tx *db.Tx) error {
			tx.Exec(`DELETE FROM event_chunks WHERE event_id = ANY($1)`, ids)
			tx.Exec(`DELETE FROM events WHERE id = ANY($1)`, ids)
			return nil
		})
		if err != nil {
			return err
		}
		after = ids[len(ids)-1]
	}
}
