// Package intake feeds the queue: it verifies a delivery, decides whether to
// trust it, and commits the event together with its todo before it answers.
package intake

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/event"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/id"
	"github.com/switchboard/switchboard/internal/limit"
	"github.com/switchboard/switchboard/internal/notify"
	"github.com/switchboard/switchboard/internal/queue"
	"github.com/switchboard/switchboard/internal/source"
	"github.com/switchboard/switchboard/internal/upload"
	"github.com/switchboard/switchboard/internal/webhook"
)

// Config is what an Intake is made of.
type Config struct {
	DB        *db.DB
	Clock     clockwork.Clock
	Log       *slog.Logger
	Metrics   prometheus.Registerer
	Endpoints *endpoint.Endpoints
	Webhooks  *webhook.Webhooks
	Queue     *queue.Queue
	Notifier  *notify.Notifier
	Uploads   upload.Reader
	// Rate counts each webhook's verified deliveries.
	Rate *limit.Rate
	// ClientAddr says who sent a request, for the log.
	ClientAddr func(*http.Request) string
}

// Intake takes deliveries and pushed work.
type Intake struct {
	Config
	cache   cache
	order   id.Sequence
	metrics metrics
}

// New returns an Intake.
func New(c Config) *Intake {
	return &Intake{Config: c, cache: cache{webhooks: c.Webhooks}, metrics: newMetrics(c.Metrics)}
}

// Receipt is the answer to an accepted delivery.
type Receipt struct {
	Todos       []Accepted `json:"todos"`
	Verified    bool       `json:"verified"`
	Dropped     bool       `json:"dropped,omitempty"`
	Quarantined bool       `json:"quarantined,omitempty"`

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
		Dropped: e.Disposition == event.Dropped, Quarantined: e.Disposition == event.Quarantined,
	}
}

// delivery is a request on its way in.
type delivery struct {
	token  string
	header http.Header
	body   upload.Body
	// counted is set once it has been charged to the rate limit.
	counted bool
}

// errUnstored means that the commit stored nothing, and found no earlier copy.
var errUnstored = errors.New("the webhook changed while its delivery was being stored")

// accept judges a delivery by w, which may be out of date. A refusal is
// therefore judged again if the webhook has changed, and the commit itself
// checks that it has not. So no replica ever acts on an old secret or list.
func (in *Intake) accept(ctx context.Context, w *webhook.Stored, d *delivery) (Receipt, error) {
	for {
		receipt, err := in.store(ctx, w, d)
		if !errors.Is(err, errUnstored) && !fault.Is(err, fault.Unauthorized) {
			return receipt, err
		}
		fresh, loadErr := in.cache.reload(ctx, w.ID)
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
	if err := in.Webhooks.CheckSignature(w, d.header, d.body.Forms()...); err != nil {
		return Receipt{}, err
	}
	if !d.counted {
		if err := in.Rate.Take(w.ID, in.Clock.Now()); err != nil {
			return Receipt{}, err
		}
		d.counted = true
	}

	content := event.Content{Headers: source.KeptHeaders(d.header), Body: d.body.Plain}
	payload, derived := w.Source.Payload(d.header, d.body.Plain)
	if derived {
		content.Payload = payload
	}
	facts := w.Source.Describe(d.header, payload)
	now := in.order.Next(in.Clock.Now())
	e := &event.Event{
		ID: id.New(event.Prefix, now), EndpointID: w.EndpointID, OriginID: w.ID, DeliveryID: facts.DeliveryID,
		Queue: w.Queue, Source: w.Source.Name, Kind: facts.Kind, Title: facts.Title, Actor: facts.Sender, Trust: w.Trust(), ReceivedAt: now,
	}
	e.Disposition, e.Reason = judge(w, facts)

	stmts := e.Insert(content, w.Version)
	var draft *queue.Draft
	switch e.Disposition {
	case event.Queued:
		draft = queue.NewDraft(e, w.OwnerID)
		stmts = append(stmts, draft.Insert)
	case event.Quarantined:
		where := notify.Where{OwnerID: w.OwnerID, EndpointID: w.EndpointID, Slug: w.Slug, Queue: w.Queue, EventID: e.ID}
		// It comes second however many chunks follow, so that groups lock the outbox in one order.
		stmts = slices.Insert(stmts, 1, in.Notifier.Statement(notify.Quarantined(where, w.Source.Name, w.ID)))
	}
	if err := in.DB.Write(ctx, stmts...); err != nil {
		return Receipt{}, err
	}
	if stmts[0].Changed == 0 {
		return in.repeated(ctx, w, e)
	}
	receipt := receiptFor(e)
	if draft != nil {
		in.Queue.Created(draft)
		receipt.Todos = []Accepted{{draft.ID(), w.Queue, true}}
	}
	return receipt, nil
}

func judge(w *webhook.Stored, facts source.Facts) (event.Disposition, string) {
	switch {
	case facts.Handshake:
		return event.Dropped, "the sender was testing the URL"
	case !w.Actors.Allows(facts):
		return event.Quarantined, untrusted(w.Actors, facts)
	}
	return event.Queued, ""
}

// untrusted names the first actor who is not trusted.
func untrusted(trusted *source.TrustedActors, facts source.Facts) string {
	for _, login := range append([]string{facts.Sender}, facts.Authors...) {
		if login != "" && !trusted.Allows(source.Facts{Sender: login}) {
			return strings.ToLower(login) + " is not a trusted actor"
		}
	}
	return "the sender or an author is unknown"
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
func (in *Intake) first(ctx context.Context, e *event.Event) (event.Event, []queue.Todo, error) {
	first, err := event.First(ctx, in.DB, e.OriginID, e.DeliveryID)
	if err != nil {
		return first, nil, db.Or(err, errUnstored)
	}
	todos, err := in.Queue.OfEvent(ctx, first.ID)
	return first, todos, err
}
