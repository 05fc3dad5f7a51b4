package event

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// inline returns the payload of an event, given its size.
func inline(ctx context.Context, q db.Querier, eventID string, size int) (wire.Payload, error) {
	if size == 0 || size > wire.InlineLimit {
		return wire.Payload{Truncated: size > 0}, nil
	}
	data, err := Fetched{}.Whole(ctx, q, eventID, size)
	if errors.Is(err, ErrDamaged) {
		return wire.Payload{Damaged: true}, nil
	} else if err != nil {
		return wire.Payload{}, err
	}
	return wire.Render(data), nil
}

// Fetched is the payloads of some events, still compressed.
type Fetched struct{ starts []start }

// FetchLater asks for those of the events' payloads that are small. The transaction's next read fills it in.
func FetchLater(tx *db.Tx, eventIDs []string) *Fetched {
	var f Fetched
	db.Later(tx, &f.starts, (*start).fields, selectStarts+`WHERE id = ANY($1) AND payload_size <= $2`, eventIDs, wire.InlineLimit)
	return &f
}

// Whole returns all of an event's payload, given its size. It reads whatever has not been fetched.
func (f Fetched) Whole(ctx context.Context, q db.Querier, eventID string, size int) (_ []byte, err error) {
	starts := f.starts
	isIt := func(s start) bool { return s.eventID == eventID && s.size == size }
	if !slices.ContainsFunc(starts, isIt) {
		if starts, err = db.All(ctx, q, (*start).fields, selectStarts+`WHERE id = $1`, eventID); err != nil {
			return nil, err
		}
	}
	i := slices.IndexFunc(starts, isIt)
	if i < 0 { // its row is gone, or has another size
		return nil, ErrDamaged
	}
	return starts[i].read(ctx, q, 0, size)
}

// Read returns a part of an event's payload, given the payload's size.
func Read(ctx context.Context, q db.Querier, eventID string, size int, span wire.Span) (wire.Part, error) {
	return partOf(size, span, func(n int) ([]byte, error) { return readPayload(ctx, q, eventID, span.Offset, n) })
}

// PartOf is Read for bytes that are in memory. It shares none with them.
func PartOf(whole []byte, span wire.Span) (wire.Part, error) {
	return partOf(len(whole), span, func(n int) ([]byte, error) {
		return slices.Clone(whole[span.Offset:min(len(whole), span.Offset+n)]), nil
	})
}

func partOf(size int, span wire.Span, read func(n int) ([]byte, error)) (wire.Part, error) {
	if span.Offset > size {
		return wire.Part{}, fault.Invalid("offset", "the payload has only %d bytes", size)
	}
	data, err := read(min(cmp.Or(span.Limit, wire.InlineLimit), wire.MaxPart))
	if err != nil {
		return wire.Part{}, err
	}
	part := wire.Part{Offset: span.Offset, PayloadSize: size}
	if span.Offset+len(data) < size {
		if whole := text.WholeEnd(data); len(whole) > 0 { // a limit below one character must still move on
			data = whole
		}
		part.NextOffset = span.Offset + len(data)
	}
	if utf8.Valid(data) {
		part.Data = string(data)
	} else {
		part.Base64 = data
	}
	return part, nil
}
