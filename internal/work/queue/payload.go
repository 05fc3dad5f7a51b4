package queue

import (
	"context"
	"errors"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/wire"
)

// briefWait is how long a large payload waits for memory. A claim holds its lease
// meanwhile, and its client gives up soon after.
const briefWait = 10 * time.Second

// reading is how a caller wants a todo.
type reading struct {
	// inline is the largest payload that comes whole.
	inline int
	// alwaysBrief adds the brief to a payload that comes whole.
	alwaysBrief bool
	// room is the most that the result may take as JSON.
	room int
}

// readingFor takes an agent for a model, which pays for each byte, unless it is a
// relay. One that asks for more than the default knows what it can take.
func readingFor(who access.Caller, relay bool, asked wire.Inline) reading {
	how := reading{inline: wire.ModelInline, room: wire.MaxResult}
	if who.IsOwner() || relay {
		how = reading{inline: wire.InlineLimit, alwaysBrief: true, room: unlimited}
	}
	if asked.InlineBytes != nil {
		how.inline = *asked.InlineBytes
	}
	if how.inline > wire.ModelInline {
		how.room = unlimited
	}
	return how
}

// payload returns a todo's payload, its brief or both, in at most room bytes of JSON.
func (q *Queue) payload(ctx context.Context, r *row, fetched event.Fetched, how reading, room int) (p wire.Payload, err error) {
	if r.payloadSize == 0 {
		return p, nil
	}
	waiting, stop := context.WithTimeout(ctx, briefWait)
	defer stop()
	release, err := q.Memory.Reserve(waiting, r.ownerID, int64(r.payloadSize))
	if err != nil {
		q.metrics.briefsLeftOut.Inc()
		return wire.Payload{Truncated: true}, nil // the todo is of use without its brief
	}
	defer release()
	data, err := fetched.Whole(ctx, q.DB, r.eventID, r.payloadSize)
	if errors.Is(err, event.ErrDamaged) {
		return wire.Payload{Damaged: true}, nil
	} else if err != nil {
		return p, err
	}
	if len(data) <= how.inline {
		p = wire.Render(data)
	}
	// Escapes can make even a small text too long.
	if len(data) > how.inline || len(p.Payload)+2*len(p.Base64) > room {
		p = wire.Payload{Truncated: true}
	}
	if p.Truncated || how.alwaysBrief {
		p.Brief, p.BriefCut = q.Brief(r.source, data, room)
	}
	return p, nil
}

// ReadPayload returns a part of a todo's payload, or of the value at a path in it.
func (q *Queue) ReadPayload(ctx context.Context, who access.Caller, in wire.ReadInput) (part wire.Part, err error) {
	r, err := find(ctx, q.DB, who, in.ID)
	if err != nil {
		return part, err
	}
	forModel := !who.IsOwner() && in.Limit == 0
	if forModel {
		in.Limit = wire.MaxResult
	}
	if in.Path == "" {
		part, err = event.Read(ctx, q.DB, r.eventID, r.payloadSize, in.Span)
	} else {
		part, err = q.readPath(ctx, &r, in)
	}
	if errors.Is(err, event.ErrDamaged) {
		err = q.stopDamaged(ctx, r.id)
	}
	if forModel {
		part = fitPart(part)
	}
	return part, err
}

func (q *Queue) readPath(ctx context.Context, r *row, in wire.ReadInput) (wire.Part, error) {
	release, err := q.Memory.Reserve(ctx, r.ownerID, int64(r.payloadSize))
	if err != nil {
		return wire.Part{}, err
	}
	defer release()
	data, err := event.Fetched{}.Whole(ctx, q.DB, r.eventID, r.payloadSize)
	if err == nil {
		data, err = event.At(data, in.Path)
	}
	if err != nil {
		return wire.Part{}, err
	}
	return event.PartOf(data, in.Span)
}
