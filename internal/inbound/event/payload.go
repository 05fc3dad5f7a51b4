package event

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// Inline returns the payload of an event, given its size.
func Inline(ctx context.Context, q db.Querier, eventID string, size int) (wire.Payload, error) {
	starts, err := db.All(ctx, q, (*start).fields, selectInline, []string{eventID}, wire.InlineLimit)
	if err != nil {
		return wire.Payload{}, err
	}
	return Fetched{starts}.Inline(ctx, q, eventID, size)
}

// Fetched is the payloads of some events, still compressed.
type Fetched struct{ starts []start }

const selectInline = selectStarts + `WHERE id = ANY($1) AND payload_size <= $2`

// FetchLater is the database's part of Inline, for many events. The transaction's next read fills it in.
func FetchLater(tx *db.Tx, eventIDs []string) *Fetched {
	var f Fetched
	db.Later(tx, &f.starts, (*start).fields, selectInline, eventIDs, wire.InlineLimit)
	return &f
}

// Inline returns the payload of one of the events. It reads more only for a large form.
func (f Fetched) Inline(ctx context.Context, q db.Querier, eventID string, size int) (wire.Payload, error) {
	if size == 0 || size > wire.InlineLimit {
		return wire.Payload{Truncated: size > 0}, nil
	}
	i := slices.IndexFunc(f.starts, func(s start) bool { return s.eventID == eventID })
	if i < 0 { // its row is gone, or has another size
		return wire.Payload{Damaged: true}, nil
	}
	data, err := f.starts[i].read(ctx, q, 0, wire.InlineLimit)
	if errors.Is(err, ErrDamaged) {
		return wire.Payload{Damaged: true}, nil
	} else if err != nil {
		return wire.Payload{}, err
	}
	return wire.Render(data), nil
}

// Read returns a part of an event's payload, given the payload's size.
func Read(ctx context.Context, q db.Querier, eventID string, size int, span wire.Span) (wire.Part, error) {
	if span.Offset > size {
		return wire.Part{}, fault.Invalid("offset", "the payload has only %d bytes", size)
	}
	data, err := readPayload(ctx, q, eventID, span.Offset, min(cmp.Or(span.Limit, wire.InlineLimit), wire.MaxPart))
	if err != nil {
		return wire.Part{}, err
	}
	part := wire.Part{Offset: span.Offset, PayloadSize: size}
	if span.Offset+len(data) < size {
		data = wholeCharacters(data)
		part.NextOffset = span.Offset + len(data)
	}
	if utf8.Valid(data) {
		part.Data = string(data)
	} else {
		part.Base64 = data
	}
	return part, nil
}

// wholeCharacters leaves a character that the limit cut in two for the next part.
func wholeCharacters(data []byte) []byte {
	for i := len(data) - 1; i > 0 && i > len(data)-utf8.UTFMax; i-- {
		if utf8.RuneStart(data[i]) && !utf8.FullRune(data[i:]) {
			return data[:i]
		}
	}
	return data
}
