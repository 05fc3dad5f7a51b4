package intake

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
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

// record returns e with v on it. An event that has made todos stays queued, whatever a replay says.
func (v verdict) record(e event.Event) event.Event {
	e.Trace = slices.Clone(e.Trace)
	e.Record(v.steps...)
	if v.disposition == event.Queued {
		e.Queue = v.rule.Action.Queue
	}
	if e.Disposition != event.Queued {
		e.Disposition = v.disposition
	}
	return e
}

// apply records v on e, and returns what follows from it.
func (in *Intake) apply(e *event.Event, slug string, v verdict, quiet queue.Quiet, at time.Time) effects {
	fx := effects{steps: v.steps}
	*e = v.record(*e)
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

	action := v.rule.Action
	p := queue.Placement{At: at, Priority: action.Priority, Parallel: action.Parallel, Replaceable: action.Supersedes(), Quiet: quiet}
	if v.rule.Action.WorkOrder {
		p.WorkOrder = &wire.WorkOrder{
			RuleID: v.rule.ID, RuleName: v.rule.Name, WebhookID: e.OriginID, Trust: string(e.Trust), Released: e.Released(), Actor: e.Actor, Subject: e.Subject,
		}
	}
	for i, target := range v.recipients {
		p.EndpointID = target.ID
		if i > 0 {
			p.At = in.order.Next(at) // so that a repeat lists them in the same order
		}
		fx.drafts = append(fx.drafts, queue.NewDraft(v.about(e), p))
	}
	return fx
}

// whyQuarantined stands in for the trace in an alert, which carries none of the sender's text.
var whyQuarantined = map[event.Stage]string{
	event.Distrust:  "it is from an untrusted actor",
	event.RuleFault: "a rule faulted",
	event.Busy:      "deliveries came faster than your rules run; such ones leave quarantine by themselves as the rules catch up",
	event.RuleMatch: "a rule says so",
	event.Default:   "the default action says so",
}

// committed sends the alerts of effects that are on disk.
func (in *Intake) committed(fx effects) {
	for i, alert := range fx.alerts {
		in.Outbox.Raised(alert, fx.notices[i])
	}
	for _, step := range fx.steps {
		in.metrics.decisions.WithLabelValues(string(step.Stage)).Inc()
	}
}

// incoming is a delivery that has been decided on, and is yet to be stored.
type incoming struct {
	webhook *webhook.Stored
	event   event.Event
	verdict verdict
	content *event.Packed
	// ready stores foreseen, which is the event as it is unless its subject changes the verdict.
	foreseen event.Event
	ready    []*db.Stmt

	// These are the result of the last try to store it.
	stored event.Event
	insert *db.Stmt
	fx     effects
	err    error
}

// decided records a verdict on the event, with what follows from it.
func (in *Intake) decided(d *incoming, v verdict, quiet queue.Quiet) {
	d.stored = d.event
	d.fx = in.apply(&d.stored, d.webhook.Slug(), v, quiet, d.event.ReceivedAt)
}

// inserts returns the statements that store the delivery as e.
func (d *incoming) inserts(e *event.Event) []*db.Stmt {
	stmts := e.Insert(d.content, d.webhook.Version)
	d.insert = stmts[0]
	return stmts
}

// commitNew stores a delivery with all that follows from it, or returns errUnstored.
// One whose todos may have to wait needs answers from the database; any other is only written.
func (in *Intake) commitNew(ctx context.Context, d *incoming) (err error) {
	if d.event.Subject != "" && (len(d.verdict.recipients) > 0 || d.verdict.rule.Action.Cancel) {
		err = in.commitScheduled(ctx, d)
	} else {
		err = in.commitPlain(ctx, d)
	}
	if err == nil {
		in.committed(d.fx)
	}
	return err
}

func (in *Intake) commitPlain(ctx context.Context, d *incoming) error {
	in.decided(d, d.verdict, queue.Quiet{})
	// The alerts come second however many chunks follow, so that groups lock the outbox in one order.
	stmts := slices.Insert(d.inserts(&d.stored), 1, d.fx.notices...)
	for _, draft := range d.fx.drafts {
		stmts = append(stmts, draft.Insert())
	}
	if err := in.DB.Write(ctx, stmts...); err != nil {
		return err
	}
	if d.insert.Changed == 0 {
		return errUnstored
	}
	for _, draft := range d.fx.drafts {
		in.Queue.Created(draft)
	}
	return nil
}
