// Package intake feeds the queue: it verifies a delivery, decides whether to
// trust it, routes it, and commits the event together with its todos before it
// answers. It also decides on stored events again, for their owner.
package intake

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/batch"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/door"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/upload"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
	"github.com/switchboard/switchboard/internal/work/room"
)

// Config is what an Intake is made of.
type Config struct {
	DB        *db.DB
	Clock     clockwork.Clock
	Log       *slog.Logger
	Metrics   prometheus.Registerer
	Endpoints *endpoint.Endpoints
	Webhooks  *webhook.Webhooks
	History   *event.History
	Queue     *queue.Queue
	Outbox    *outbox.Outbox
	Room      *room.Room
	Uploads   upload.Reader
	Door      *door.Door
	// Rate counts each webhook's verified deliveries.
	Rate *limit.Rate
	// ClientAddr says who sent a request, for the log and the refusals.
	ClientAddr func(*http.Request) string
	// IsReply reports whether a comment event's payload is about a reply of one of the owner's agents.
	IsReply func(ctx context.Context, ownerID string, payload []byte) (bool, error)
}

// Intake takes deliveries and pushed work.
type Intake struct {
	Config
	cache   cache
	order   id.Sequence
	groups  batch.Lines[struct{}, *incoming]
	turns   turns
	metrics metrics
}

// New returns an Intake.
func New(c Config) *Intake {
	in := &Intake{
		Config: c, cache: cache{webhooks: c.Webhooks, door: c.Door}, metrics: newMetrics(c.Metrics, c.History),
		groups: batch.Lines[struct{}, *incoming]{Most: maxGroup, Crowd: c.DB.Crowd()},
		turns:  turns{usual: limit.Turns{Total: 1, Company: c.Uploads.Company}, huge: limit.Turns{Total: 1, Company: c.Uploads.Company}},
	}
	limit.Watch(c.Metrics, map[string]*limit.Turns{"rules": &in.turns.usual, "huge_rules": &in.turns.huge})
	return in
}

// Receipt is the answer to an accepted delivery.
type Receipt struct {
	Todos       []Accepted `json:"todos"`
	Verified    bool       `json:"verified"`
	Dropped     bool       `json:"dropped,omitempty"`
	Quarantined bool       `json:"quarantined,omitempty"`
	// Warnings say what of the request could not be taken as the sender may have meant it.
	Warnings []string `json:"warnings,omitempty"`

	repeat bool
}

// Accepted is a todo that a delivery made, now or when it first came.
type Accepted struct {
	ID      string `json:"id"`
	Queue   string `json:"queue"`
	Created bool   `json:"created"`
}

func receiptFor(e *event.Event) Receipt {
	return Receipt{
		Todos: []Accepted{}, Verified: e.Trust == event.Signed,
		Dropped: e.Disposition != event.Queued && e.Disposition != event.Quarantined, Quarantined: e.Disposition == event.Quarantined,
	}
}

// delivery is a request on its way in.
type delivery struct {
	request *http.Request
	token   string
	header  http.Header
	body    upload.Body
	// counted is set once it has been charged to the rate limit.
	counted bool
	// reply and handshake are set once it is verified.
	reply     source.Reply
	handshake bool
}

// errUnstored means that the commit stored nothing. Past repeated, it also means
// that there is no earlier copy.
var errUnstored = errors.New("the webhook changed while its delivery was being stored")

// errNotPost refuses a request with another method that is no handshake.
var errNotPost = errors.New(wrongMethod)

// accept decides on a delivery by w, which may be out of date. A refusal is
// therefore decided again if the webhook has changed, and the commit itself
// checks that it has not. So no replica ever acts on an old secret or list.
func (in *Intake) accept(ctx context.Context, w *webhook.Stored, d *delivery) (Receipt, error) {
	for {
		receipt, err := in.store(ctx, w, d)
		if err == nil && !d.handshake {
			in.Webhooks.Heard(w)
		}
		if !errors.Is(err, errUnstored) && !errors.Is(err, errNotPost) && !fault.Is(err, fault.Unauthorized) {
			return receipt, err
		}
		fresh, loadErr := in.cache.reloadFor(ctx, d.request, w.ID)
		if loadErr != nil {
			return Receipt{}, loadErr
		}
		if fresh.Version == w.Version {
			return Receipt{}, err
		}
		w = fresh
	}
}

func (in *Intake) store(ctx context.Context, w *webhook.Stored, d *delivery) (Receipt, error) {
	if err := in.Webhooks.CheckURL(w, d.token); err != nil {
		return Receipt{}, err
	}
	forms, err := d.body.Forms()
	if err != nil {
		return Receipt{}, err
	}
	trust, err := in.Webhooks.Verify(w, d.header, forms...)
	if err != nil {
		return Receipt{}, err
	}
	if !d.counted {
		in.Door.Proved(d.request)
		if err := in.Rate.Take(w.ID, in.Clock.Now()); err != nil {
			return Receipt{}, err
		}
		d.counted = true
	}

	read := w.Source.Read(source.Request{Method: d.request.Method, Header: d.header, RawQuery: d.request.URL.RawQuery, Body: d.body.Plain})
	if d.request.Method != http.MethodPost && !read.Reply.Own {
		return Receipt{}, errNotPost
	}
	d.reply, d.handshake = read.Reply, read.Facts.Handshake
	content, ev := event.Content{Headers: read.Headers}, evidenceOf(read, trust)
	ev.hurried = true
	if err := in.findReply(ctx, w, d.header, &ev); err != nil {
		return Receipt{}, err
	}
	var v verdict
	judge := func() {
		ev = in.extract(w, ev)
		v = in.decide(w, ev)
	}
	if read.Derived { // a body, its payload and a rule's memory would be too much at once
		content.Payload = read.Payload
		if err := d.body.Without(judge); err != nil {
			return Receipt{}, err
		}
	} else {
		judge()
	}
	content.Body = d.body.Plain
	v.steps = slices.Insert(v.steps, 0, ev.remarks()...)
	now := in.order.Next(in.Clock.Now())
	next := &incoming{webhook: w, verdict: v, event: event.Event{
		ID: id.New(event.Prefix, now), OwnerID: w.OwnerID, EndpointID: w.EndpointID, OriginID: w.ID, DeliveryID: ev.facts.DeliveryID,
		Queue: w.Queue, Source: w.Source.Name, Kind: ev.facts.Kind, Title: ev.facts.Title, Actor: ev.facts.Sender, Subject: ev.facts.Subject,
		Query: read.Query, Trust: trust, ReceivedAt: now,
	}}
	next.content = next.event.Pack(content)
	done, err := in.Room.Admit(w.OwnerID, next.content.Size())
	if err != nil {
		return Receipt{}, err
	}
	defer done()
	if err := in.forgetLapsed(ctx, w, &next.event); err != nil {
		return Receipt{}, err
	}
	err = next.content.Store(ctx, in.DB, &next.event, func(ctx context.Context) error { return in.commitNew(ctx, next) })
	if errors.Is(err, errUnstored) {
		return in.repeated(ctx, w, &next.event)
	} else if err != nil {
		return Receipt{}, err
	}
	in.Room.Stored(w.OwnerID, next.content.Size()+len(next.fx.drafts)*queue.TodoSize(&next.event))
	receipt := receiptFor(&next.stored)
	receipt.Warnings = read.Warnings
	for _, draft := range next.fx.drafts {
		receipt.Todos = append(receipt.Todos, Accepted{draft.ID(), next.stored.Queue, true})
	}
	return receipt, nil
}

// forgetLapsed frees e's delivery id if its sender's ids recur, and the event that has it is too old to be retried.
func (in *Intake) forgetLapsed(ctx context.Context, w *webhook.Stored, e *event.Event) error {
	if w.Source.IDLasts == 0 {
		return nil
	}
	first, err := event.First(ctx, in.DB, e.OriginID, e.DeliveryID)
	if err != nil || e.ReceivedAt.Sub(first.ReceivedAt) < w.Source.IDLasts {
		return db.Or(err, nil)
	}
	return in.DB.Tx(ctx, func(tx *db.Tx) error {
		event.AllowRedelivery(tx, first.ID)
		return nil
	})
}

// repeated answers for an event that was not stored, with the receipt of the
// first delivery that had its id.
func (in *Intake) repeated(ctx context.Context, w *webhook.Stored, e *event.Event) (Receipt, error) {
	fresh, err := in.cache.reload(ctx, w.ID)
	if err != nil {
		return Receipt{}, err
	}
	if fresh.Version != w.Version {
		return Receipt{}, errUnstored
	}
	first, todos, err := in.first(ctx, e)
	receipt := receiptFor(&first)
	receipt.repeat = true
	for _, todo := range todos {
		receipt.Todos = append(receipt.Todos, Accepted{todo.ID, todo.Queue, false})
	}
	return receipt, err
}

// first returns the stored event that e repeats, and its todos.
func (in *Intake) first(ctx context.Context, e *event.Event) (event.Event, []wire.Todo, error) {
	first, err := event.First(ctx, in.DB, e.OriginID, e.DeliveryID)
	if err != nil {
		return first, nil, db.Or(err, errUnstored)
	}
	todos, err := in.Queue.OfEvent(ctx, first.ID)
	return first, todos, err
}
