package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// effects is what a verdict writes beside its event. Each statement does
// nothing unless the event is stored.
type effects struct {
	steps   []event.Step
	alerts  []outbox.Event
	notices []*db.Stmt // one for each of alerts
	drafts  []*queue.Draft
}

func (fx effects) statements() []*db.Stmt {
	stmts := fx.notices
	for _, draft := range fx.drafts {
		stmts = append(stmts, draft.Insert)
	}
	return stmts
}

// apply records v on e, and returns what follows from it. An event that has
// made todos stays queued, whatever a replay says.
func (in *Intake) apply(e *event.Event, slug string, v verdict, at time.Time) effects {
	fx := effects{steps: v.steps}
	e.Record(v.steps...)
	if v.disposition == event.Queued {
		e.Queue = v.rule.Action.Queue
	}
	if e.Disposition != event.Queued {
		e.Disposition = v.disposition
	}
	where := outbox.Where{OwnerID: e.OwnerID, EndpointID: e.EndpointID, Slug: slug, Queue: e.Queue, EventID: e.ID}
	if e.Disposition == event.Quarantined {
		fx.alerts = append(fx.alerts, outbox.Quarantined(where, e.Source, e.OriginID, whyQuarantined[v.last().Stage]))
	}
	if v.rule.Action.Notify != "" {
		fx.alerts = append(fx.alerts, outbox.RuleMatched(where, e, v.rule, v.last().Note))
	}
	for _, alert := range fx.alerts {
		fx.notices = append(fx.notices, in.Outbox.Statement(alert))
	}

	p := queue.Placement{At: at, Replaceable: v.tracked}
	if v.rule.Action.WorkOrder {
		p.WorkOrder = &wire.WorkOrder{
			RuleID: v.rule.ID, RuleName: v.rule.Name, WebhookID: e.OriginID, Trust: string(e.Trust), Released: e.Released(), Actor: e.Actor, Subject: e.Subject,
		}
	}
	for i, target := range v.recipients {
		if p.EndpointID = target.ID; i > 0 {
			p.At = in.order.Next(at) // so that a repeat lists them in the same order
		}
		fx.drafts = append(fx.drafts, queue.NewDraft(e, p))
	}
	return fx
}

// whyQuarantined stands in for the trace in an alert, which carries none of the sender's text.
var whyQuarantined = map[event.Stage]string{
	event.Distrust:  "it is from an untrusted actor",
	event.RuleFault: "a rule faulted",
	event.RuleMatch: "a rule says so",
	event.Default:   "the default action says so",
}

// committed sends the hints and alerts of effects that are on disk.
func (in *Intake) committed(fx effects) {
	for _, draft := range fx.drafts {
		in.Queue.Created(draft)
	}
	for i, alert := range fx.alerts {
		in.Outbox.Raised(alert, fx.notices[i])
	}
	in.metrics.decided(fx.steps...)
}

// commitNew stores a delivery with all that follows from it, or returns errUnstored.
func (in *Intake) commitNew(ctx context.Context, w *webhook.Stored, e *event.Event, v verdict, content *event.Packed) ([]*queue.Draft, error) {
	var fx effects
	var err error
	if v.tracked {
		err = in.DB.Tx(ctx, func(tx *db.Tx) error {
			if v, err = in.track(ctx, tx, e, v, newest, false); err != nil {
				return err
			}
			fx = in.apply(e, w.Slug(), v, e.ReceivedAt)
			tx.Add(append(e.Insert(content, w.Version), fx.statements()...)...)
			// A repeat must neither cancel a todo nor use up its subject.
			if stored, err := e.Stored(ctx, tx); err != nil || !stored {
				return cmp.Or(err, errUnstored)
			}
			return nil
		})
	} else {
		fx = in.apply(e, w.Slug(), v, e.ReceivedAt)
		// These come second however many chunks follow, so that groups lock the outbox in one order.
		stmts := slices.Insert(e.Insert(content, w.Version), 1, fx.statements()...)
		if err = in.DB.Write(ctx, stmts...); err == nil && stmts[0].Changed == 0 {
			err = errUnstored
		}
	}
	if err != nil {
		return nil, err
	}
	in.committed(fx)
	return fx.drafts, nil
}

// newest sorts after the id of every event.
const newest = "~"

// track remembers e's subject, and carries out once and latest. upTo is the last
// event whose todos latest may cancel. A replay is asked for to make new todos,
// so neither drops it.
func (in *Intake) track(ctx context.Context, tx *db.Tx, e *event.Event, v verdict, upTo string, replay bool) (verdict, error) {
	action := v.rule.Action
	first, err := webhook.FirstAbout(ctx, tx, e, action.Queue)
	switch {
	case err != nil:
	case action.Once && !replay && first != e.ID:
		v.overrule(event.Once, "dropped, because the event "+first+" has made the one todo for this subject")
	case action.Latest:
		var canceled int
		var ahead []string
		canceled, ahead, err = in.Queue.Supersede(ctx, tx, e, action.Queue, endpointIDs(v.recipients), upTo)
		if !replay {
			v.recipients = slices.DeleteFunc(v.recipients, func(t routing.Target) bool { return slices.Contains(ahead, t.ID) })
		}
		if len(v.recipients) == 0 {
			v.overrule(event.Latest, "dropped as superseded, because a newer delivery's todo for this subject is pending")
		} else if canceled > 0 {
			v.steps = append(v.steps, event.Step{Stage: event.Latest, RuleID: v.rule.ID,
				Note: fmt.Sprintf("queued in place of %d pending for this subject", canceled)})
		}
	}
	return v, err
}

// overrule drops what the rule would have queued.
func (v *verdict) overrule(stage event.Stage, note string) {
	v.disposition, v.recipients = event.Dropped, nil
	v.steps[len(v.steps)-1].Note = "meant for " + v.rule.Action.Queue + " by " + v.rule.Label()
	v.steps = append(v.steps, event.Step{Stage: stage, RuleID: v.rule.ID, Note: note})
}

func endpointIDs(targets []routing.Target) []string {
	ids := make([]string, len(targets))
	for i, t := range targets {
		ids[i] = t.ID
	}
	return ids
}
