package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const maxTitle = 200

// PushInput is work from the endpoint's owner.
type PushInput struct {
	endpoint.Ref
	Title   string          `json:"title" doc:"Cut to one line of 200 characters."`
	Queue   string          `json:"queue,omitempty" doc:"The default is the endpoint's first."`
	Payload json.RawMessage `json:"payload,omitempty" doc:"Any JSON."`
	Key     string          `json:"key,omitempty" maxLength:"200" doc:"A repeat with the same key returns the first todo."`
}

// Pushed is the result of Push.
type Pushed struct {
	wire.Todo
	Created bool `json:"created" doc:"False if the key was seen before."`
}

// Push makes a todo without a webhook.
func (in *Intake) Push(ctx context.Context, who access.Caller, p PushInput) (Pushed, error) {
	target, err := in.Endpoints.Get(ctx, who, p.Ref)
	if err != nil {
		return Pushed{}, err
	}
	now := in.order.Next(in.Clock.Now())
	e := &event.Event{
		ID: id.New(event.Prefix, now), OwnerID: who.OwnerID(), EndpointID: target.ID, OriginID: target.ID, DeliveryID: p.Key,
		Queue: strings.ToLower(cmp.Or(p.Queue, target.Queues[0])), Title: text.Line(p.Title, maxTitle),
		Trust: event.ByOwner, Disposition: event.Queued, ReceivedAt: now,
	}
	if e.Title == "" {
		return Pushed{}, fault.Invalid("title", "must not be empty")
	}
	stmts := e.Insert(e.Pack(event.Content{Headers: []byte("{}"), Body: p.Payload}), 0)
	draft := queue.NewDraft(e, queue.Placement{EndpointID: target.ID, At: now})
	err = in.DB.Tx(ctx, func(tx *db.Tx) error {
		if target, err = in.Endpoints.LockShared(ctx, tx, target.ID); err != nil {
			return err
		}
		if _, err := target.Queue("queue", e.Queue); err != nil {
			return err
		}
		tx.Add(append(stmts, draft.Insert)...)
		return nil
	})
	if err != nil {
		return Pushed{}, err
	}
	if draft.Insert.Changed > 0 {
		in.Queue.Created(draft)
		return Pushed{draft.Todo(target), true}, nil
	}
	_, todos, err := in.first(ctx, e)
	if err != nil {
		return Pushed{}, err
	}
	if len(todos) == 0 {
		return Pushed{}, fault.InField(fault.Conflict, "key", "its todo has just been pruned; send it again in a minute")
	}
	return Pushed{todos[0], false}, nil
}
