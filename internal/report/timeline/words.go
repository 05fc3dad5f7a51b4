package timeline

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/forge"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// Arrival is a delivery's own timeline: how it came, why it was believed, and what was decided.
func Arrival(e event.Event) []Entry {
	trust := "Its signature was verified"
	if e.Trust == event.ByToken {
		trust = "It came to the webhook's secret URL"
	}
	at := e.ReceivedAt
	entries := []Entry{
		{At: at, Kind: "delivery", Text: "Received by the " + e.Source + " webhook" + text.Prefixed(": ", e.Kind) + text.Prefixed(" from ", e.Actor)},
		{At: at, Kind: "trust", Text: trust, Tone: good},
	}
	for _, step := range e.Trace {
		// The steps that follow from an owner's act have no time of their own.
		at = cmp.Or(step.At, at)
		entry := Entry{At: at, Kind: "decision", Text: text.Capital(step.Note)}
		switch step.Stage {
		case event.Distrust:
			entry.Kind, entry.Text, entry.Tone = "trust", "Quarantined: "+step.Note, doubtful
		case event.Handshake, event.OwnReply, event.Echo, event.EventFilter, event.IgnoredActor:
			entry.Text = "Dropped: " + step.Note
		case event.Reading, event.Extract:
			entry.Text, entry.Tone = "Warning: "+step.Note, doubtful
		case event.RuleFault:
			entry.Text, entry.Tone = "Quarantined: "+step.Note, bad
		default:
		}
		entries = append(entries, entry)
	}
	return entries
}

func called(c hook.Call) Entry {
	name := "A hook"
	// Its path may hold a token.
	if u, err := url.Parse(c.URL); err == nil && u.Host != "" {
		name = "The hook at " + u.Host
	}
	e := Entry{At: c.SentAt, Kind: "hook", Text: name + " was called" + why(c.TodoID, c.Reason)}
	switch {
	case c.Status != 0:
		e.Text += fmt.Sprint(", and answered ", c.Status)
	case c.Error != "":
		e.Text += ", and did not answer (" + text.Words(c.Error) + " error)"
	}
	if c.Error != "" {
		e.Tone = doubtful
	}
	return e
}

func rung(r doorbell.Ring) Entry {
	e := Entry{At: r.RungAt, Kind: "doorbell", Text: "The doorbell rang" + why(r.TodoID, r.Reason)}
	switch r.State {
	case "unheard":
		e.Text, e.Tone = e.Text+", and went unheard", doubtful
	case "acknowledged":
		e.Text += ", and was acknowledged"
	}
	return e
}

func why(todoID, reason string) string {
	switch {
	case todoID == "":
		return " about the backlog (" + text.Words(reason) + ")"
	case reason == "created" || reason == "ready":
		return ""
	}
	return " (" + text.Words(reason) + ")"
}

var outcomes = map[wire.Outcome]struct{ words, tone string }{
	"":             {"is running", ongoing},
	wire.Completed: {"completed", good},
	wire.Failed:    {"failed", bad},
	wire.Released:  {"was given back", ""},
	wire.Expired:   {"lost its lease", bad},
	wire.Canceled:  {"was canceled", ""},
	wire.Revoked:   {"ended with its endpoint", bad},
}

func attempts(todo queue.Story) (entries []Entry) {
	for i, a := range todo.Attempts {
		outcome := outcomes[a.Outcome]
		what := fmt.Sprint("Attempt ", a.Number, text.Prefixed(" by ", a.Claimant), " ", outcome.words)
		// A retry leaves no record but that the numbers start again.
		if i > 0 && a.Number <= todo.Attempts[i-1].Number && todo.Attempts[i-1].Outcome != wire.Released {
			what += ", after a retry by its owner"
		}
		if a.Usage != nil && a.Usage.CostUSD != nil {
			what += " (" + a.Usage.Cost() + ")"
		}
		// A todo's own time may be a little ahead, and its attempts must not come before it.
		at := slices.MaxFunc([]time.Time{a.ClaimedAt, todo.CreatedAt}, time.Time.Compare)
		entries = append(entries, Entry{At: at, Kind: "attempt", Text: what, Tone: outcome.tone, Attempt: &a})
	}
	return entries
}

func atForge(a forge.Activity) []Entry {
	return slices.DeleteFunc([]Entry{
		{At: a.ReadAt, Kind: "forge", Text: fmt.Sprintf("Its diff was asked for, at the commit %.12s", a.Commit)},
		{At: a.PostedAt, Kind: "forge", Text: "Its reply was posted" + text.Prefixed(": ", a.ReplyURL), Tone: good},
		{At: a.EditedAt, Kind: "forge", Text: "Its reply was last edited"},
	}, func(e Entry) bool { return e.At.IsZero() })
}

// Cause says why a todo is a dead letter, or was canceled. It is empty for open work that its owner canceled.
func Cause(t wire.Todo) string {
	switch t.Cause {
	case wire.AttemptsExhausted:
		return fmt.Sprintf("it failed %d of %d attempts", t.Attempt, t.MaxAttempts)
	case wire.FailedForGood:
		return "its worker failed it and asked for no retry"
	case wire.LeaseExpired:
		return "its worker went silent on the last attempt"
	case wire.EndpointRevoked:
		return "its endpoint was revoked"
	case wire.PayloadDamaged:
		return "its payload was damaged on disk, so its sender must deliver it again"
	case wire.Superseded:
		return "a later delivery took its place"
	case wire.Withdrawn:
		return "a later delivery called it off"
	case wire.Dismissed:
		return "it was a dead letter, and its owner dismissed it"
	case wire.PostponedTooLong:
		return "its worker postponed it for seven days in all"
	}
	return ""
}

// lastMove is how the todo came to its state, unless its last attempt shows that.
func lastMove(todo queue.Story) []Entry {
	now := todo.Info().State
	switch {
	case now == state.Dead:
		return []Entry{{At: todo.FinishedAt, Kind: "state", Text: "Became a dead letter: " + Cause(todo.Todo), Tone: bad}}
	case now == state.Canceled:
		return []Entry{{At: todo.FinishedAt, Kind: "state", Text: "Canceled" + cmp.Or(text.Prefixed(": ", Cause(todo.Todo)), " by its owner")}}
	case now == state.Waiting:
		return []Entry{waiting(todo)}
	case now == state.Pending && len(todo.Attempts) > 0:
		return []Entry{{At: todo.ReadyAt, Kind: "state", Text: "Pending again in " + todo.Queue}}
	}
	return nil
}

func alerted(n outbox.Notification) Entry {
	e := Entry{At: n.CreatedAt, Kind: "alert", Text: "An alert to " + n.Sink + " (" + string(n.Type) + ") "}
	switch n.State {
	case "sent":
		e.Text += "was sent"
	case "partial":
		e.Text, e.Tone = e.Text+"was not confirmed", doubtful
	case "undeliverable":
		e.Text, e.Tone = e.Text+"could not be delivered"+text.Prefixed(": ", text.Words(n.LastError)), bad
	default:
		why := text.Words(n.LastError)
		if n.Quiet {
			why = "held for quiet hours"
		}
		e.Text, e.Tone = e.Text+"is yet to be sent"+text.Prefixed(": ", why), ongoing
	}
	return e
}
