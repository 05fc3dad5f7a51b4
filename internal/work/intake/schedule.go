package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// maxAhead is how far a sender's clock may run ahead of ours.
const maxAhead = time.Minute

// about is the arrival of the event that v is the verdict on. A time in the
// future counts as missing, since it would make every later delivery look older.
func (v verdict) about(e *event.Event) queue.Arrival {
	v.arrival.Event = e
	if v.arrival.HappenedAt.After(e.ReceivedAt.Add(maxAhead)) {
		v.arrival.HappenedAt = time.Time{}
	}
	return v.arrival
}

// debounced adds the step of a debounce, which is the same whatever the subject has had before.
func (v verdict) debounced(e *event.Event) verdict {
	if e.Subject != "" && v.rule.Action.Debounce != "" {
		note := v.replacesNote() + ", and " + quietNote(v.rule.Action)
		v.steps = append(slices.Clip(v.steps), event.Step{Stage: event.Debounce, RuleID: v.rule.ID, Note: note})
	}
	return v
}

// expect tells c which subject and lines the verdict is about.
func (v verdict) expect(c *queue.Change, e *event.Event) {
	action := v.rule.Action
	var joins []string
	if action.Debounce == "" { // a debounced todo joins its line only when it is due
		joins = endpointIDs(v.recipients)
	}
	c.Expect(v.about(e), joins, action.Queue, action.Supersedes() || action.Cancel)
}

// schedule drops a message's echoes, carries out once, cancel, latest and debounce, and returns
// the verdict with their steps. A replay is asked for to make new todos, so the first two pass it.
func schedule(ctx context.Context, c *queue.Change, e *event.Event, v verdict, replay bool) (_ verdict, quiet queue.Quiet, err error) {
	action, arrival, on := v.rule.Action, v.about(e), endpointIDs(v.recipients)
	if e.Subject == "" {
		return v, quiet, nil
	}
	v.steps = slices.Clone(v.steps)
	note := func(stage event.Stage, format string, args ...any) {
		v.steps = append(v.steps, event.Step{Stage: stage, RuleID: v.rule.ID, Note: fmt.Sprintf(format, args...)})
	}
	if v.message != "" {
		first, err := webhook.FirstToTell(ctx, c.Tx, e, v.message, action.Queue, on)
		if err != nil {
			return v, quiet, err
		}
		if !replay && first != e.ID {
			v.overrule(event.Echo, "the event "+first+" has made the todo for this message")
			return v, quiet, nil
		}
	}
	if v.remembered {
		first, err := webhook.FirstAbout(ctx, c.Tx, e, action.Queue)
		if err != nil {
			return v, quiet, err
		}
		if action.Once && !replay && first != e.ID {
			v.overrule(event.Once, "dropped, because the event "+first+" has made the one todo for this subject")
			return v, quiet, nil
		}
	}
	if action.Supersedes() && c.Overtaken(arrival, action.Queue) {
		v.overrule(event.Latest, "dropped, because a newer delivery about this subject came first")
		return v, quiet, nil
	}
	if action.Debounce != "" {
		if quiet, err = c.Debounce(arrival, action.Queue, on, action.Quiet()); err != nil {
			return v, quiet, err
		}
	}
	if action.Supersedes() {
		if n := c.Supersede(arrival, action.Queue, on); n > 0 && action.Debounce == "" {
			note(event.Latest, "queued in place of %d for this subject that had not started", n)
		}
	}
	if action.Cancel {
		n, err := c.Withdraw(arrival, v.only(ctx, c.Tx))
		if err != nil {
			return v, quiet, err
		}
		if n > 0 {
			note(event.Cancel, "canceled %d open for this subject", n)
		} else {
			v.steps[len(v.steps)-1].Note += ", with nothing open to cancel"
		}
	}
	return v.debounced(e), quiet, nil
}

// only returns what picks the events whose todos the verdict cancels, or nil for all.
func (v verdict) only(ctx context.Context, tx *db.Tx) func(eventID string) (bool, error) {
	if v.ends == nil {
		return nil
	}
	return func(eventID string) (bool, error) {
		payload, err := event.WholePayload(ctx, tx, eventID)
		if errors.Is(err, event.ErrDamaged) {
			return false, nil
		}
		return err == nil && v.ends(payload), err
	}
}

// foresee says what schedule may do, for a dry run, which looks at no todos.
func (v verdict) foresee() (notes []string) {
	action := v.rule.Action
	if action.Cancel && v.ends == nil {
		notes = append(notes, "cancels the subject's open todos, running ones too")
	}
	if action.Supersedes() {
		notes = append(notes, v.replacesNote())
	}
	if action.Debounce != "" {
		notes = append(notes, quietNote(action))
	}
	return notes
}

func (v verdict) replacesNote() string {
	if v.arrival.Said {
		return "takes no todo's place, as it is a comment, a review or a message"
	}
	return "takes the place of the subject's todos that are not running"
}

func quietNote(action routing.Action) string {
	return "waits until its subject has been quiet for " + duration.Format(action.Quiet())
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
