package event

import (
	"context"
	"encoding/json"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// Prefix starts the id of every event.
const Prefix = "ev"

// History is the deliveries that webhooks have taken.
type History struct {
	db     *db.DB
	stored func(ownerID string, bytes int)
}

// NewHistory returns the history stored in d. It tells stored of the bytes that it prunes, below zero.
func NewHistory(d *db.DB, stored func(ownerID string, bytes int)) *History {
	return &History{d, stored}
}

// Ref picks an event.
type Ref struct {
	ID string `json:"id" doc:"The event's id."`
}

// Detail is an event with its content.
type Detail struct {
	Event
	Headers map[string]string `json:"headers" doc:"The request's headers, without credentials."`
	wire.Payload
}

// Get returns one event.
func (h *History) Get(ctx context.Context, who access.Caller, in Ref) (Detail, error) {
	e, headers, err := h.Find(ctx, who, in)
	if err != nil {
		return Detail{}, err
	}
	detail := Detail{Event: e.Shown()}
	if err := json.Unmarshal(headers, &detail.Headers); err != nil {
		return Detail{}, err
	}
	detail.Payload, err = inline(ctx, h.db, e.ID, e.PayloadSize)
	return detail, err
}

// ReadInput picks a part of an event's payload.
type ReadInput struct {
	Ref
	wire.Span
}

// ReadPayload returns a part of an event's payload. It exists because a
// quarantined event has no todo, so read_payload cannot reach it.
func (h *History) ReadPayload(ctx context.Context, who access.Caller, in ReadInput) (wire.Part, error) {
	e, _, err := h.Find(ctx, who, in.Ref)
	if err != nil {
		return wire.Part{}, err
	}
	return Read(ctx, h.db, e.ID, e.PayloadSize, in.Span)
}

// Find returns an event that the caller may know of, as it is stored, and its headers.
func (h *History) Find(ctx context.Context, who access.Caller, in Ref) (e Event, headers []byte, err error) {
	e, headers, err = h.one(ctx, in.ID)
	if err == nil && (!who.Reaches(e.OwnerID, e.EndpointID) || !who.Drains(e.Queue) || !visible(who, e.Disposition)) {
		err = db.ErrNoRows
	}
	return e, headers, db.Or(err, fault.Missing("event"))
}

// one returns a webhook's event, whoever owns it.
func (h *History) one(ctx context.Context, eventID string) (e Event, headers []byte, err error) {
	e, err = db.One(ctx, h.db, func(e *Event) []any { return append(e.fields(), &e.Endpoint, &headers) },
		`SELECT `+columns+`, `+slugColumn+`, headers FROM events WHERE id = $1 AND origin_id <> endpoint_id`, eventID)
	return e, headers, err
}

func visible(who access.Caller, d Disposition) bool { return who.IsOwner() || d.Cleared() }

// Head returns an event's source and the start of its payload, whoever owns it.
func (h *History) Head(ctx context.Context, eventID string) (source string, payload []byte, err error) {
	if source, err = db.Value[string](ctx, h.db, `SELECT source FROM events WHERE id = $1`, eventID); err != nil {
		return "", nil, db.Or(err, fault.Missing("event"))
	}
	payload, err = readPayload(ctx, h.db, eventID, 0, wire.MaxPart)
	return source, payload, err
}

// Quarantined counts the events in quarantine, whoever owns them. It reads an
// index entry for each, and the condition on the owner is there only to pick that index.
func (h *History) Quarantined(ctx context.Context) (int, error) {
	return db.Value[int](ctx, h.db, `SELECT COUNT(*) FROM events WHERE disposition = 'quarantined' AND owner_id > ''`)
}
