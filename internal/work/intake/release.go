package intake

import (
	"cmp"
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/queue"
)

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
	e, headers, err := in.quarantined(ctx, who, p.Ref)
	if err != nil {
		return Routed{}, err
	}
	w, err := in.Webhooks.Find(ctx, who, e.OriginID)
	if fault.Is(err, fault.NotFound) {
		if p.Trust {
			return Routed{}, fault.Invalid("trust", "the event's webhook is deleted, so there is no list to add to")
		}
		return in.releaseDirectly(ctx, who, e, p, verdict{arrival: queue.Arrival{Private: hasPrivateSubjects(e.Source)}}, nil, nil)
	} else if err != nil {
		return Routed{}, err
	}
	direct := p.Queue != "" || p.Endpoint != ""
	var v verdict
	var strangers []string
	var unknown bool
	err = in.examine(ctx, w, &e, headers, func(ev evidence) {
		strangers, unknown = w.Actors.Strangers(ev.facts)
		ev.released, v.arrival = true, arrivalOf(w.Source, ev.facts)
		if !direct {
			v = in.route(w, ev)
		}
	})
	var trust *trusting
	if err == nil && p.Trust {
		trust, err = chooseTrust(w, strangers, unknown, p.TrustOnly)
	}
	stoppedBy := e.Trace[len(e.Trace)-1].Stage
	switch {
	case err != nil:
		return Routed{}, err
	case direct:
		return in.releaseDirectly(ctx, who, e, p, v, w, trust)
	case v.disposition == event.Quarantined:
		return Routed{}, fault.New(fault.Conflict, "%s; mend the rule, or name a queue to release it past the rules", v.last().Note)
	case v.disposition == event.Dropped && (stoppedBy == event.RuleMatch || stoppedBy == event.Default):
		// Such a rule quarantines work for approval, which must not be what loses it.
		return Routed{}, fault.New(fault.Conflict, "it would be %s; name a queue to release it past the rules, or discard it", v.last().Note)
	}
	return in.commitAgain(ctx, who, e, w.Slug(), event.Release, v, trust)
}

// trusting is actors for a webhook to trust.
type trusting struct {
	webhook *webhook.Stored
	names   []string
	// stillQuarantined says why they are not enough.
	stillQuarantined string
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
	trust.stillQuarantined = distrust(strangers, unknown)
	return trust, nil
}

func hasPrivateSubjects(sourceName string) bool {
	sender, known := source.Lookup(sourceName)
	return !known || sender.Open
}

// releaseDirectly passes the rules by. w is nil if the webhook is deleted.
func (in *Intake) releaseDirectly(ctx context.Context, who access.Caller, e event.Event, p ReleaseToInput, v verdict, w *webhook.Stored, trust *trusting) (Routed, error) {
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
	v.disposition, v.recipients = event.Queued, []routing.Target{{ID: target.ID}}
	if v.rule.Action.Queue, err = target.Queue("queue", p.Queue); err != nil {
		return Routed{}, err
	}
	v.remembered = w != nil && e.Subject != "" && w.Table.HasOnce(v.rule.Action.Queue)
	return in.commitAgain(ctx, who, e, target.Slug, event.Release, v, trust)
}

// Discard ends a delivery's quarantine with no todo. The event stays, for its
// owner alone, so that a redelivery is still a repeat.
func (in *Intake) Discard(ctx context.Context, who access.Caller, p event.Ref) (event.Event, error) {
	e, _, err := in.quarantined(ctx, who, p)
	if err != nil {
		return event.Event{}, err
	}
	routed, err := in.commitAgain(ctx, who, e, "", event.Discard, verdict{disposition: event.Discarded}, nil)
	return routed.Event, err
}

func (in *Intake) quarantined(ctx context.Context, who access.Caller, p event.Ref) (event.Event, []byte, error) {
	e, headers, err := in.History.Find(ctx, who, p)
	if err == nil && e.Disposition != event.Quarantined {
		err = fault.New(fault.Conflict, "the event is %s, not in quarantine; a replay runs it through the rules again", e.Disposition.Public())
	}
	return e, headers, err
}
