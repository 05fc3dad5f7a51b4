package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
	"github.com/switchboard/switchboard/internal/work/room"
)

const maxTitle = 200

// CleanTitle returns a title from an owner as a todo would have it.
func CleanTitle(written string) (string, error) {
	title := text.Line(written, maxTitle)
	if title == "" {
		return "", fault.Invalid("title", "must not be empty")
	}
	return title, nil
}

// PushInput is work from the endpoint's owner.
type PushInput struct {
	endpoint.Ref
	Title     string          `json:"title" doc:"Cut to one line of 200 characters."`
	Queue     string          `json:"queue,omitempty" doc:"The default is the endpoint's first."`
	Payload   json.RawMessage `json:"payload,omitempty" doc:"Any JSON."`
	Key       string          `json:"key,omitempty" maxLength:"200" doc:"A repeat with the same key returns the first todo."`
	Subject   string          `json:"subject,omitempty" maxLength:"300" doc:"What it is about. One subject's todos run one at a time, those from webhooks too."`
	Priority  wire.Priority   `json:"priority,omitempty" doc:"Higher ones are claimed first. The default is normal."`
	Parallel  bool            `json:"parallel,omitempty" doc:"Let it run beside others on its subject."`
	NotBefore string          `json:"not_before,omitempty" doc:"It waits until this time, such as 2030-01-31T09:00:00Z."`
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
	own, err := in.Prepare(target, p)
	if err != nil {
		return Pushed{}, err
	}
	done, err := in.Room.Admit(target.OwnerID, own.size)
	if err != nil {
		return Pushed{}, err
	}
	defer done()
	err = own.content.Store(ctx, in.DB, own.event, func(ctx context.Context) error {
		var stored bool
		err := in.Queue.Change(ctx, func(c *queue.Change) (err error) {
			if target, err = in.Endpoints.LockShared(ctx, c.Tx, target.ID); err != nil {
				return err
			}
			stored, err = own.Store(c, target, false)
			return err
		})
		if err == nil && !stored {
			return errUnstored
		}
		return err
	})
	if err == nil {
		return Pushed{own.draft.Todo(target), true}, nil
	} else if !errors.Is(err, errUnstored) {
		return Pushed{}, err
	}
	_, todos, err := in.first(ctx, own.event)
	if err != nil {
		return Pushed{}, err
	}
	if len(todos) == 0 {
		return Pushed{}, fault.InField(fault.Conflict, "key", "its todo has just been pruned; send it again in a minute")
	}
	return Pushed{todos[0], false}, nil
}

// OwnTodo is a todo from an endpoint's owner that is ready to be stored.
type OwnTodo struct {
	event     *event.Event
	content   *event.Packed
	placement queue.Placement
	draft     *queue.Draft
	// size is what it counts for in room.
	size int
	room *room.Room
}

// Prepare checks a todo and compresses its payload, which takes too long for a transaction.
func (in *Intake) Prepare(target endpoint.Endpoint, p PushInput) (*OwnTodo, error) {
	title, err := CleanTitle(p.Title)
	if err != nil {
		return nil, err
	}
	now := in.order.Next(in.Clock.Now())
	e := &event.Event{
		ID: id.New(event.Prefix, now), OwnerID: target.OwnerID, EndpointID: target.ID, OriginID: target.ID, DeliveryID: p.Key,
		Queue: strings.ToLower(cmp.Or(p.Queue, target.Queues[0])), Title: title, Subject: p.Subject,
		Trust: event.ByOwner, Disposition: event.Queued, ReceivedAt: now,
	}
	notBefore, err := parseNotBefore(p.NotBefore)
	switch {
	case err != nil:
		return nil, err
	case strings.ContainsFunc(p.Subject, unicode.IsControl): // cleaning it could merge two subjects
		return nil, fault.Invalid("subject", "must be one line with no control characters, such as github:acme/api#482")
	}
	content := e.Pack(event.Content{Headers: []byte("{}"), Body: p.Payload})
	return &OwnTodo{
		event: e, content: content, size: content.Size() + queue.TodoSize(e), room: in.Room,
		placement: queue.Placement{EndpointID: target.ID, At: now, Priority: p.Priority, Parallel: p.Parallel, NotBefore: notBefore},
	}, nil
}

// parseNotBefore takes RFC 3339, also in lower case, with a space for its T or with
// no seconds. A time with no zone is refused, since the caller's is not known.
func parseNotBefore(written string) (time.Time, error) {
	if written == "" {
		return time.Time{}, nil
	}
	tidy := strings.Replace(strings.ToUpper(written), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		// A zone can push the last day of 9999 into a year that JSON cannot write.
		if at, err := time.Parse(layout, tidy); err == nil && at.UTC().Year() <= 9999 {
			return at.UTC().Truncate(time.Microsecond), nil
		}
	}
	return time.Time{}, fault.Invalid("not_before", "must be a date and a time with its zone, such as 2030-01-31T09:00:00Z or 2030-01-31T10:00:00+01:00")
}

// ID is the todo's, once it is stored.
func (t *OwnTodo) ID() string { return t.draft.ID() }

// Store adds the todo to a Change that has locked its endpoint and no subject yet.
// With supersede, it takes the place of those stored so before that have not started.
// It reports false if the todo's key was seen before.
func (t *OwnTodo) Store(c *queue.Change, target endpoint.Endpoint, supersede bool) (stored bool, err error) {
	if _, err := target.Queue("queue", t.event.Queue); err != nil {
		return false, err
	}
	arrival, on := queue.Arrival{Event: t.event}, []string{target.ID}
	c.Expect(arrival, on, t.event.Queue, supersede)
	c.Lock()
	insert := t.event.Insert(t.content, 0)
	c.Tx.Add(insert...)
	if err := c.Read(); err != nil || insert[0].Changed == 0 {
		return false, err
	}
	if supersede {
		for _, name := range target.Queues { // an earlier one may have gone to another
			c.Supersede(arrival, name, on)
		}
	}
	t.placement.Replaceable = supersede
	t.draft = queue.NewDraft(arrival, t.placement)
	c.Add(t.draft)
	c.Tx.AfterCommit(func() { t.room.Stored(target.OwnerID, t.size) })
	return true, nil
}
