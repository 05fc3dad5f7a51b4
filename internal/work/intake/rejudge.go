package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// Routed is an event after its owner has dealt with it.
type Routed struct {
	event.Event
	Todos     []wire.Todo `json:"todos" doc:"The todos that this call made. If there are none, the trace says why."`
	Trusted   []string    `json:"trusted,omitempty" doc:"The actors that this call added to the webhook's trusted_actors."`
	StillHeld string      `json:"still_held,omitempty" doc:"After a release with trust: why the next such delivery goes to quarantine all the same."`
}

// ReleaseInput picks a delivery in quarantine.
type ReleaseInput struct {
	event.Ref
	Trust     bool     `json:"trust,omitempty" doc:"Also trust its sender and every author that it embeds, from now on."`
	TrustOnly []string `json:"trust_only,omitempty" maxItems:"100" doc:"With trust: only these of them."`
}

// ReleaseToInput also picks where the delivery goes.
type ReleaseToInput struct {
	ReleaseInput
	Queue    string `json:"queue,omitempty" doc:"Skip the rules, and make one todo in this queue."`
	Endpoint string `json:"endpoint,omitempty" doc:"Skip the rules, and make one todo on this endpoint. Needed if its own is revoked."`
}

// Release passes on a delivery that is in quarantine. Only one call can.
func (in *Intake) Release(ctx context.Context, who access.Caller, p ReleaseInput) (Routed, error) {
	return in.ReleaseTo(ctx, who, ReleaseToInput{ReleaseInput: p})
}

// ReleaseTo is Release past the rules, to an endpoint or a queue of the caller's choice.
func (in *Intake) ReleaseTo(ctx context.Context, who access.Caller, p ReleaseToInput) (Routed, error) {
	if p.TrustOnly != nil && (!p.Trust || len(p.TrustOnly) == 0) {
		return Routed{}, fault.Invalid("trust_only", "narrows trust; set that too, and name at least one actor")
	}
	e, headers, err := in.held(ctx, who, p.Ref)
	if err != nil {
		return Routed{}, err
	}
	w, err := in.Webhooks.Find(ctx, who, e.OriginID)
	if fault.Is(err, fault.NotFound) {
		if p.Trust {
			return Routed{}, fault.Invalid("trust", "the event's webhook is deleted, so there is no list to add to")
		}
		return in.releaseDirectly(ctx, who, e, p, nil, nil)
	} else if err != nil {
		return Routed{}, err
	}
	direct := p.Queue != "" || p.Endpoint != ""
	var v verdict
	var strangers []string
	var unknown bool
	err = in.examine(ctx, w, e, headers, func(ev evidence) {
		strangers, unknown = w.Actors.Strangers(ev.facts)
		if ev.released = true; !direct {
			v = in.route(w, ev)
		}
	})
	var trust *trusting
	if err == nil && p.Trust {
		trust, err = chooseTrust(w, strangers, unknown, p.TrustOnly)
	}
	heldBy := e.Trace[len(e.Trace)-1].Stage
	switch {
	case err != nil:
		return Routed{}, err
	case direct:
		return in.releaseDirectly(ctx, who, e, p, w, trust)
	case v.disposition == event.Quarantined:
		return Routed{}, fault.New(fault.Conflict, "%s; mend the rule, or name a queue to release it past the rules", v.last().Note)
	case v.disposition == event.Dropped && (heldBy == event.RuleMatch || heldBy == event.Default):
		// Such a rule holds work for approval, which must not be what loses it.
		return Routed{}, fault.New(fault.Conflict, "it would be %s; name a queue to release it past the rules, or discard it", v.last().Note)
	}
	return in.rejudge(ctx, who, e, w.Slug(), event.Release, v, trust)
}

// trusting is actors for a webhook to trust.
type trusting struct {
	webhook *webhook.Stored
	names   []string
	// stillHeld says why they are not enough.
	stillHeld string
}

// chooseTrust picks from a delivery's strangers: those in only, or with none, all.
func chooseTrust(w *webhook.Stored, strangers []string, unknown bool, only []string) (*trusting, error) {
	if only == nil && unknown && len(strangers) == 0 {
		return nil, fault.Invalid("trust", "the delivery names nobody who could be trusted; release it without")
	}
	trust := &trusting{webhook: w}
	if only == nil {
		trust.names, strangers = strangers, nil
	}
	for _, name := range only {
		if i := slices.IndexFunc(strangers, func(s string) bool { return w.Source.SameActor(name, s) }); i >= 0 {
			trust.names = append(trust.names, strangers[i])
			strangers = slices.Delete(strangers, i, i+1)
		} else if !w.Source.Trusts(w.Actors, name) {
			return nil, fault.Invalid("trust_only", "%.100q is neither the delivery's sender nor one of its authors", name)
		}
	}
	trust.stillHeld = distrust(strangers, unknown)
	return trust, nil
}

// releaseDirectly passes the rules by. w is nil if the webhook is deleted.
func (in *Intake) releaseDirectly(ctx context.Context, who access.Caller, e event.Event, p ReleaseToInput, w *webhook.Stored, trust *trusting) (Routed, error) {
	target, err := in.Endpoints.Get(ctx, who, endpoint.Ref{Endpoint: cmp.Or(p.Endpoint, e.EndpointID)})
	if err != nil {
		return Routed{}, err
	}
	if p.Endpoint == "" && !target.RevokedAt.IsZero() {
		return Routed{}, fault.Invalid("endpoint", "the event's own endpoint is revoked; name another to release it to")
	}
	if p.Queue == "" && slices.Contains(target.Queues, e.Queue) {
		p.Queue = e.Queue
	}
	v := verdict{disposition: event.Queued, recipients: []routing.Target{{ID: target.ID}}}
	if v.rule.Action.Queue, err = target.Queue("queue", p.Queue); err != nil {
		return Routed{}, err
	}
	v.tracked = w != nil && e.Subject != "" && w.Table.Tracks(v.rule.Action.Queue)
	return in.rejudge(ctx, who, e, target.Slug, event.Release, v, trust)
}

// Discard ends a delivery's quarantine with no todo. The event stays, for its
// owner alone, so that a redelivery is still a repeat.
func (in *Intake) Discard(ctx context.Context, who access.Caller, p event.Ref) (event.Event, error) {
	e, _, err := in.held(ctx, who, p)
	if err != nil {
		return event.Event{}, err
	}
	routed, err := in.rejudge(ctx, who, e, "", event.Discard, verdict{disposition: event.Discarded}, nil)
	return routed.Event, err
}

func (in *Intake) held(ctx context.Context, who access.Caller, p event.Ref) (event.Event, []byte, error) {
	e, headers, err := in.History.Find(ctx, who, p)
	if err == nil && e.Disposition != event.Quarantined {
		err = fault.New(fault.Conflict, "the event is %s, not in quarantine; a replay runs it through the rules again", e.Disposition.Public())
	}
	return e, headers, err
}

// Replay judges a stored delivery by its webhook as that is now. It is no way
// past trust: what agents could not read before must be trusted first.
func (in *Intake) Replay(ctx context.Context, who access.Caller, p event.Ref) (Routed, error) {
	e, headers, err := in.History.Find(ctx, who, p)
	if err != nil {
		return Routed{}, err
	}
	if e.Disposition == event.Quarantined {
		return Routed{}, fault.New(fault.Conflict, "the event is in quarantine; release it instead")
	}
	w, err := in.Webhooks.Find(ctx, who, e.OriginID)
	if fault.Is(err, fault.NotFound) {
		return Routed{}, fault.New(fault.Conflict, "the event's webhook is deleted, and its rules with it; retry its todo, or add its payload as a new one")
	} else if err != nil {
		return Routed{}, err
	}
	var v verdict
	err = in.examine(ctx, w, e, headers, func(ev evidence) {
		ev.released = e.Released()
		v = in.judge(w, ev)
	})
	if err != nil {
		return Routed{}, err
	}
	return in.rejudge(ctx, who, e, w.Slug(), event.Replay, v, nil)
}

// Strangers returns whom a release with trust would now add. The trace names only those of its time.
func (in *Intake) Strangers(ctx context.Context, w *webhook.Stored, e event.Event, headers []byte) (names []string, err error) {
	err = in.examine(ctx, w, e, headers, func(ev evidence) { names, _ = w.Actors.Strangers(ev.facts) })
	return names, err
}

// examine calls look with a stored event's evidence, which must not outlive it.
func (in *Intake) examine(ctx context.Context, w *webhook.Stored, e event.Event, headers []byte, look func(evidence)) error {
	var kept map[string]string
	if err := json.Unmarshal(headers, &kept); err != nil {
		return err
	}
	release, err := in.Uploads.Reserve(ctx, w.OwnerID, int64(e.PayloadSize))
	if err != nil {
		return err
	}
	defer release()
	payload, err := in.History.WholePayload(ctx, e)
	if err != nil {
		return err
	}
	facts := w.Source.Describe(headerOf(kept), payload)
	// Its header may have been cut, or left out for lack of room.
	facts.Kind = e.Kind
	look(evidence{facts: facts, trust: e.Trust, headers: headers, payload: payload, cleared: e.Disposition.Cleared()})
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

// rejudge commits a new verdict on a stored event, unless another call was first.
func (in *Intake) rejudge(ctx context.Context, who access.Caller, before event.Event, slug string, act event.Stage, v verdict, trust *trusting) (Routed, error) {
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
		out.Trusted, out.StillHeld = trust.names, trust.stillHeld
	}
	if len(out.Trusted) > 0 {
		step.Note += ", who now trusts " + text.Line(strings.Join(trust.names, ", "), maxTitle)
	}
	v.steps = slices.Insert(v.steps, 0, step)

	err := in.DB.Tx(ctx, func(tx *db.Tx) error {
		targets, err := in.holdRecipients(ctx, tx, v)
		if err == nil && len(out.Trusted) > 0 {
			err = in.Webhooks.Trust(ctx, tx, trust.webhook, trust.names)
		}
		if err == nil && v.tracked {
			v, err = in.track(ctx, tx, &e, v, e.ID, act == event.Replay)
		}
		if err != nil {
			return err
		}
		fx := in.apply(&e, slug, v, now)
		if err := e.Rejudge(ctx, tx, before); err != nil {
			return err
		}
		tx.Add(fx.statements()...)
		for i, draft := range fx.drafts {
			out.Todos = append(out.Todos, draft.Todo(targets[v.recipients[i].ID]))
		}
		tx.AfterCommit(func() { in.committed(fx) })
		return nil
	})
	out.Event = e.Shown()
	return out, err
}

// holdRecipients keeps each endpoint live, and draining the queue, until tx ends.
func (in *Intake) holdRecipients(ctx context.Context, tx *db.Tx, v verdict) (map[string]endpoint.Endpoint, error) {
	held := map[string]endpoint.Endpoint{}
	for _, t := range v.recipients {
		target, err := in.Endpoints.LockShared(ctx, tx, t.ID)
		if err != nil {
			return nil, err
		}
		if _, err := target.Queue("queue", v.rule.Action.Queue); err != nil {
			return nil, err
		}
		held[t.ID] = target
	}
	return held, nil
}
