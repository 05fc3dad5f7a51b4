package intake

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// Routed is an event after its owner has dealt with it.
type Routed struct {
	event.Event
	Todos            []wire.Todo `json:"todos" doc:"The todos that this call made. If there are none, the trace says why."`
	Trusted          []string    `json:"trusted,omitempty" doc:"The actors that this call added to the webhook's trusted_actors."`
	StillQuarantined string      `json:"still_held,omitempty" doc:"After a release with trust: why the next such delivery goes to quarantine all the same."`
}

// Replay decides on a stored delivery by its webhook as that is now. It is no way
// past trust: what agents could not read before must be trusted first.
func (in *Intake) Replay(ctx context.Context, who access.Caller, p event.Ref) (Routed, error) {
	e, headers, err := in.History.Find(ctx, who, p)
	if err != nil {
		return Routed{}, err
	}
	if e.Disposition == event.Quarantined {
		return Routed{}, fault.New(fault.Conflict, "the event is in quarantine; release it instead")
	}
	if err := in.Room.Check(e.OwnerID); err != nil { // unlike a release, it can be repeated
		return Routed{}, err
	}
	w, err := in.Webhooks.Find(ctx, who, e.OriginID)
	if fault.Is(err, fault.NotFound) {
		return Routed{}, fault.New(fault.Conflict, "the event's webhook is deleted, and its rules with it; retry its todo, or add its payload as a new one")
	} else if err != nil {
		return Routed{}, err
	}
	var v verdict
	err = in.examine(ctx, w, &e, headers, func(ev evidence) {
		ev.released = e.Released()
		v = in.decide(w, ev)
	})
	if err != nil {
		return Routed{}, err
	}
	return in.commitAgain(ctx, who, e, w.Slug(), event.Replay, v, nil)
}

// Strangers returns whom a release with trust would now add. The trace names only those of its time.
func (in *Intake) Strangers(ctx context.Context, w *webhook.Stored, e event.Event, headers []byte) (names []string, err error) {
	err = in.examine(ctx, w, &e, headers, func(ev evidence) { names, _ = w.Actors.Strangers(ev.facts) })
	return names, err
}

// examine calls look with a stored event's evidence, which must not outlive it. Where the
// webhook's extract decides on the title and the subject, e gets those that it gives now.
func (in *Intake) examine(ctx context.Context, w *webhook.Stored, e *event.Event, headers []byte, look func(evidence)) error {
	return in.recall(ctx, w, e, headers, func(ev evidence) {
		ev = in.extract(w, ev)
		if w.Source.Open {
			e.Title, e.Subject = ev.facts.Title, ev.facts.Subject
		}
		look(ev)
	})
}

// recall is examine up to the extract.
func (in *Intake) recall(ctx context.Context, w *webhook.Stored, e *event.Event, headers []byte, look func(evidence)) error {
	var kept map[string]string
	if err := json.Unmarshal(headers, &kept); err != nil {
		return err
	}
	release, err := in.Uploads.Reserve(ctx, w.OwnerID, int64(e.PayloadSize))
	if err != nil {
		return err
	}
	defer release()
	payload, err := event.WholePayload(ctx, in.DB, e.ID)
	if err != nil {
		return err
	}
	header := headerOf(kept)
	facts := w.Source.DescribeWith(header, e.Query, payload)
	// Its header may have been cut, or left out for lack of room.
	facts.Kind = e.Kind
	if e.IsHandshake() { // which its method may be all that showed
		facts.Handshake, facts.Title = true, e.Title
	}
	ev := evidence{facts: facts, trust: e.Trust, headers: headers, query: e.Query, payload: payload, cleared: e.Disposition.Cleared()}
	if err := in.findReply(ctx, w, header, &ev); err != nil {
		return err
	}
	look(ev)
	return nil
}

func headerOf(byName map[string]string) http.Header {
	header := http.Header{}
	for name, value := range byName {
		header.Set(strings.TrimSpace(name), value)
	}
	return header
}

var ownersActs = map[event.Stage]string{
	event.Release: "released", event.Replay: "replayed", event.Discard: "discarded",
}

// commitAgain commits a new verdict on a stored event, unless another call was first.
// act is what its owner did, or event.Busy for its first judgement.
func (in *Intake) commitAgain(ctx context.Context, who access.Caller, before event.Event, slug string, act event.Stage, v verdict, trust *trusting) (Routed, error) {
	out := Routed{Todos: []wire.Todo{}}
	e := before
	e.Trace = slices.Clone(before.Trace)
	now := in.order.Next(in.Clock.Now())
	actor := "its owner"
	if who.Team() != nil {
		actor = who.Team().PersonName
	}
	step := event.Step{Stage: act, Note: ownersActs[act] + " by " + actor, At: now}
	if trust != nil {
		out.Trusted, out.StillQuarantined = trust.names, trust.stillQuarantined
	}
	if len(out.Trusted) > 0 {
		step.Note += ", who now trusts " + text.Line(strings.Join(trust.names, ", "), maxTitle)
	}
	if act != event.Busy {
		v.steps = slices.Insert(v.steps, 0, step)
	}
	// One that was put off is like a late one from its sender, if it says when it happened.
	v.arrival.Again = act != event.Busy || v.arrival.HappenedAt.IsZero()

	var fx effects
	var targets map[string]endpoint.Endpoint
	err := in.Queue.Change(ctx, func(c *queue.Change) (err error) {
		targets, err = in.lockRecipients(ctx, c.Tx, v)
		if err == nil && len(out.Trusted) > 0 {
			err = in.Webhooks.Trust(ctx, c.Tx, trust.webhook, trust.names)
		}
		if err != nil {
			return err
		}
		v.expect(c, &e)
		c.Lock()
		if err := c.Read(); err != nil {
			return err
		}
		var quiet queue.Quiet
		if v, quiet, err = schedule(ctx, c, &e, v, act == event.Replay); err != nil {
			return err
		}
		fx = in.apply(&e, slug, v, quiet, now)
		if err := e.Redecide(ctx, c.Tx, before); err != nil {
			return err
		}
		c.Tx.Add(fx.notices...)
		for _, draft := range fx.drafts {
			c.Add(draft)
		}
		return nil
	})
	if err != nil {
		return Routed{}, err
	}
	in.committed(fx)
	in.Room.Stored(e.OwnerID, len(fx.drafts)*queue.TodoSize(&e))
	for i, draft := range fx.drafts {
		out.Todos = append(out.Todos, draft.Todo(targets[v.recipients[i].ID]))
	}
	out.Event = e.Shown()
	return out, nil
}

// lockRecipients keeps each endpoint live, and draining the queue, until tx ends.
func (in *Intake) lockRecipients(ctx context.Context, tx *db.Tx, v verdict) (map[string]endpoint.Endpoint, error) {
	locked := map[string]endpoint.Endpoint{}
	for _, t := range v.recipients {
		target, err := in.Endpoints.LockShared(ctx, tx, t.ID)
		if err != nil {
			return nil, err
		}
		if _, err := target.Queue("queue", v.rule.Action.Queue); err != nil {
			return nil, err
		}
		locked[t.ID] = target
	}
	return locked, nil
}
