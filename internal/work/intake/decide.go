package intake

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// evidence is all that a delivery is decided by.
type evidence struct {
	facts                   source.Facts
	trust                   event.Trust
	headers, query, payload []byte
	// warnings are about reading the request, and unextracted is about the webhook's extract.
	warnings, unextracted []string
	// putOff is set if the extract's turn did not come in time.
	putOff bool
	// cleared is set if agents may read it already, so that trust is not asked again.
	cleared bool
	// released is set if its owner let it out of quarantine.
	released bool
	// reply is set if it tells of a comment that an agent of the same owner's posted.
	reply bool
	// hurried is set if its sender is waiting for the answer.
	hurried bool
}

// findReply sets ev.reply. Gitea sends GitHub's header too, by which a generic webhook's comments are known.
func (in *Intake) findReply(ctx context.Context, w *webhook.Stored, header http.Header, ev *evidence) (err error) {
	if ev.facts.Kind == "issue_comment" || header.Get("X-Github-Event") == "issue_comment" {
		ev.reply, err = in.IsReply(ctx, w.OwnerID, ev.payload)
	}
	return err
}

// verdict is what should become of a delivery.
type verdict struct {
	disposition event.Disposition
	steps       []event.Step
	// rule is the zero Rule unless routing came to an action.
	rule       routing.Rule
	recipients []routing.Target
	// remembered is set if the queue has once, so that the subject's first todo must be looked up and remembered.
	remembered bool
	// message is set if the delivery makes no todo where another about that message has.
	message string
	// ends is set if cancel is for only some of the subject's todos. It picks them by their payloads.
	ends func(payload []byte) bool
	// arrival lacks only its event.
	arrival queue.Arrival
}

func (v verdict) last() event.Step { return v.steps[len(v.steps)-1] }

func arrivalOf(sender *source.Source, facts source.Facts) queue.Arrival {
	return queue.Arrival{URL: facts.URL, HappenedAt: facts.At, Said: facts.Said, Private: sender.Open}
}

func stopped(d event.Disposition, stage event.Stage, note string) verdict {
	return verdict{disposition: d, steps: []event.Step{{Stage: stage, Note: note}}}
}

// decide takes a verified delivery through the filters, trust and the rules. It
// reads and writes nothing, so a dry run uses it too.
func (in *Intake) decide(w *webhook.Stored, ev evidence) verdict {
	trusted := ev.cleared || w.Actors.Allows(ev.facts)
	dropped := event.Withheld
	// Only whoever sets a webhook up can cause its handshake.
	if trusted || ev.facts.Handshake && len(ev.facts.Authors) == 0 {
		dropped = event.Dropped
	}
	switch {
	case ev.facts.Handshake:
		return stopped(dropped, event.Handshake, "the sender was testing the URL")
	case ev.reply:
		return stopped(dropped, event.OwnReply, "the comment is an agent's own reply")
	case ev.facts.Own:
		return stopped(dropped, event.OwnReply, "the app did this itself")
	case ev.facts.Stop && !w.Filter.Ignores(ev.facts) && (trusted || w.Actors.AllowsSender(ev.facts)):
		return stopSession(w, ev.facts, dropped)
	case !w.Filter.Wants(ev.facts) && !ev.facts.Stop:
		return stopped(dropped, event.EventFilter, eventName(ev.facts)+" is not among the webhook's events")
	case w.Filter.Ignores(ev.facts):
		return stopped(dropped, event.IgnoredActor, ev.facts.Sender+" is an ignored actor")
	case ev.facts.Echo && !w.Filter.AsksFor(ev.facts):
		return stopped(dropped, event.Echo, "it tells again of a message that nobody has changed")
	case !trusted:
		names, unknown := w.Actors.Strangers(ev.facts)
		v := stopped(event.Quarantined, event.Distrust, distrust(names, unknown))
		v.steps[0].Untrusted = names
		return v
	}
	return in.route(w, ev)
}

// stopSession cancels a session's todos with no rule. It passes on no text, so
// only its sender need be trusted.
func stopSession(w *webhook.Stored, facts source.Facts, d event.Disposition) verdict {
	v := stopped(d, event.Cancel, "its sender stopped the agent's session")
	v.rule.Action, v.arrival = routing.Action{Drop: true, Cancel: true}, arrivalOf(w.Source, facts)
	v.ends = func(payload []byte) bool { return w.Source.Describe(nil, payload).Session == facts.Session }
	return v
}

func eventName(facts source.Facts) string {
	if facts.Action == "" || strings.HasSuffix(facts.Kind, "."+facts.Action) {
		return cmp.Or(facts.Kind, "a delivery with no event type")
	}
	return facts.Kind + "." + facts.Action
}

// distrust words what Strangers returns. It is empty if nothing stands in the way.
func distrust(names []string, unknown bool) string {
	var reasons []string
	if len(names) == 1 {
		reasons = append(reasons, names[0]+" is not a trusted actor")
	} else if len(names) > 1 {
		reasons = append(reasons, text.Line(strings.Join(names, ", "), maxTitle)+" are not trusted actors")
	}
	if unknown {
		reasons = append(reasons, "the sender or an author is unknown")
	}
	return strings.Join(reasons, ", and ")
}

// route is the part of decide that comes after trust.
func (in *Intake) route(w *webhook.Stored, ev evidence) verdict {
	if ev.facts.Stop {
		return stopSession(w, ev.facts, event.Dropped)
	}
	rule, err := in.match(w, ev)
	if errors.Is(err, errBusy) {
		return stopped(event.Quarantined, event.Busy, "its owner's rules were behind, so they will judge it shortly")
	}

	v := verdict{rule: rule, recipients: rule.Action.Recipients(w.Targets), arrival: arrivalOf(w.Source, ev.facts)}
	step := event.Step{Stage: event.RuleMatch, RuleID: rule.ID}
	if rule.ID == "" {
		step.Stage = event.Default
	}
	switch {
	case err != nil:
		v = verdict{disposition: event.Quarantined}
		step.Stage, step.Note = event.RuleFault, rule.Label()+" faulted: "+err.Error()
	case rule.Action.Drop:
		v.disposition, step.Note = event.Dropped, "dropped by "+rule.Label()
	case rule.Action.Quarantine:
		v.disposition, step.Note = event.Quarantined, "quarantined by "+rule.Label()
	case len(v.recipients) == 0:
		v.disposition = event.Quarantined
		step.Stage, step.Note = event.RuleFault, rule.Label()+" has no target left that drains "+rule.Action.Queue
	default:
		v.disposition, step.Note = event.Queued, "queued in "+rule.Action.Queue+" by "+rule.Label()
		step.Note += text.Prefixed(", with priority ", string(rule.Action.Priority))
		if rule.Action.Parallel {
			step.Note += ", to run beside others on its subject"
		}
		v.remembered = ev.facts.Subject != "" && w.Table.HasOnce(rule.Action.Queue)
		// Asking for a message's edits or its deletion by name makes each of them work.
		if !ev.facts.Revised || !w.Filter.AsksFor(ev.facts) {
			v.message = ev.facts.Message
		}
	}
	if a := v.rule.Action; ev.facts.Subject == "" && (a.Once || a.Supersedes() || a.Cancel) {
		step.Note += ", with no subject to compare"
	}
	v.steps = []event.Step{step}
	return v
}
