package outbox

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Type is a kind of event that a person can be alerted to.
type Type string

// The types.
const (
	TypeDeadLettered   Type = "todo.dead_lettered"
	TypeRelayExhausted Type = "relay.exhausted"
	TypeHookDisabled   Type = "hook.disabled"
	TypeQueueStalled   Type = "queue.stalled"
	TypeSubjectCapped  Type = "subject.capped"
	TypeBudgetReached  Type = "budget.reached"
	TypeStorageLow     Type = "storage.low"
	TypeDowntime       Type = "server.downtime"
	TypeWebhookSilent  Type = "webhook.silent"
	TypeSinkFailing    Type = "sink.failing"
	TypeQuarantined    Type = "delivery.quarantined"
	TypeRuleNotify     Type = "rule.notify"
	TypeOwnerNotify    Type = "owner.notify"
	// TypeRecovered is not subscribed to: it goes to whoever asks for dead letters.
	TypeRecovered Type = "todo.recovered"
	// TypeDigest is not subscribed to: a digest names its sinks.
	TypeDigest Type = "digest"
)

const (
	// maxQuote is in characters, for text from senders and agents.
	maxQuote = 120

	quarantineGather = 30 * time.Second
	// quarantineGap is the least time between two messages about one webhook.
	quarantineGap = 10 * time.Minute
	// revocationGather outlasts the pause between two batches of a revocation.
	revocationGather = 2 * time.Second
)

// Where is the place of an event, which subscriptions filter on.
type Where struct {
	OwnerID, EndpointID, Slug string
	// Queue and EventID are empty if the event has none. The delivery with that
	// id gives the webhook, the origin's link and the excerpt.
	Queue, EventID string
}

// Event is something to alert a person to. Make one with the functions below.
type Event struct {
	Where
	kind     Type
	severity sink.Severity
	// Events with one key fold into one row until that row is first sent.
	key     string
	subject subject
	// wait is how long a new row gathers more. If sliding, each fold starts it again.
	wait    time.Duration
	sliding bool
	// since, if set, makes this a condition that began then, to be sent once.
	since time.Time
	// sink, if set, names the one sink to alert, whatever its subscriptions.
	sink string
	// about is the id of the todo or the delivery whose timeline shows it, of a digest, of a
	// webhook, which subscriptions filter on, or of a sink, which is then not alerted.
	about string
}

// subject is what a row needs to be put into words. It holds no payload text.
type subject struct {
	Heading string `json:"heading"`
	// Title stands for the row in a list.
	Title string `json:"title"`
	Text  string `json:"text"`
	// Plural, if set, replaces Text for a count above one, which goes before it.
	Plural string `json:"plural,omitempty"`
	// Path is on the board.
	Path string `json:"path,omitempty"`
	// Link is set in place of Path if Text is the whole message.
	Link string `json:"link,omitempty"`
	// EventID is set if the message may draw on that delivery's payload.
	EventID string `json:"event_id,omitempty"`
}

// Quote sets off text from a sender or an agent, on one short line.
func Quote(s string) string { return "“" + shortLine(s, maxQuote) + "”" }

// shortLine shows invisible characters. It cuts again, since their marks are longer than they are.
func shortLine(s string, limit int) string { return text.Line(text.Reveal(text.Line(s, limit)), limit) }

// Death is how a todo became a dead letter.
type Death struct {
	TodoID, Title string
	// Claims differs for each death of one todo.
	Claims int
	// Cause goes on from the title, as in "failed 5 of 5 attempts".
	Cause string
	// Relay is set if any attempt was a relay attempt.
	Relay bool
	// Summary and Artifact are the latest that any attempt gave.
	Summary, Artifact string
}

// DeadLetter is the event for one todo's death.
func DeadLetter(where Where, d Death) Event {
	e := Event{Where: where, kind: TypeDeadLettered, severity: sink.High, key: "dead " + d.TodoID + " " + strconv.Itoa(d.Claims), about: d.TodoID}
	if d.Relay {
		e.kind = TypeRelayExhausted
	}
	story := fmt.Sprintf("%s %s, on %s.", Quote(d.Title), d.Cause, where.Slug)
	if summary := shortLine(d.Summary, maxQuote); summary != "" {
		story += "\nLast summary: " + summary
	}
	if len(d.Artifact) > sink.MaxLink {
		d.Artifact = "its link is too long for a message; the todo has it"
	}
	if d.Artifact != "" {
		story += "\nArtifact: " + d.Artifact
	}
	e.subject = subject{Heading: "Dead letter · " + where.Queue, Title: Quote(d.Title), Text: story, Path: "/todos/" + d.TodoID, EventID: where.EventID}
	return e
}

// Recovered is the event for a dead letter whose worker has completed it after all.
// It is as severe as the death, so that it passes the same filters.
func Recovered(where Where, todoID, title string, claims int) Event {
	return Event{
		Where: where, kind: TypeRecovered, severity: sink.High, key: "recovered " + todoID + " " + strconv.Itoa(claims), about: todoID,
		subject: subject{
			Heading: "Done after all · " + where.Queue, Title: Quote(title), Path: "/todos/" + todoID, EventID: where.EventID,
			Text: fmt.Sprintf("%s is no longer a dead letter, on %s. The worker that lost its lease has completed it, so it needs no retry.", Quote(title), where.Slug),
		},
	}
}

func revokedKey(endpointID string) string { return "revoked " + endpointID }

// Revoked is the event for each todo that died with its endpoint. They fold into one message.
func Revoked(where Where) Event {
	return Event{
		Where: where, kind: TypeDeadLettered, severity: sink.High, key: revokedKey(where.EndpointID),
		wait: revocationGather, sliding: true,
		subject: subject{
			Heading: "Endpoint revoked · " + where.Slug, Title: "revoked endpoint " + where.Slug,
			Text:   "1 open todo became a dead letter when " + where.Slug + " was revoked. Retry it on another endpoint.",
			Plural: "open todos became dead letters when " + where.Slug + " was revoked. Retry them on another endpoint.",
			Path:   "/todos?state=dead_letter&endpoint=" + where.Slug,
		},
	}
}

// Quarantined is the event for a quarantined delivery. Nothing that its sender wrote
// goes into it, not even a login. why goes on from "because".
func Quarantined(where Where, source, webhookID, why string) Event {
	place := fmt.Sprintf("the %s webhook %s of %s", source, webhookID, where.Slug)
	const next = " See: switchboard quarantine list"
	return Event{
		Where: where, kind: TypeQuarantined, severity: sink.Normal, key: "quarantined " + webhookID, wait: quarantineGather,
		subject: subject{
			Heading: "Quarantine · " + where.Queue, Title: "quarantine on " + place,
			Text:   "1 delivery is quarantined on " + place + ", because " + why + "." + next,
			Plural: "deliveries are quarantined on " + place + ", the first because " + why + "." + next,
			Path:   "/events?cause=quarantine",
		},
	}
}

// RuleMatched is the event for a delivery that a rule wants a sink alerted to.
// outcome says what the rule did with it.
func RuleMatched(where Where, e *event.Event, rule routing.Rule, outcome string) Event {
	return Event{
		Where: where, kind: TypeRuleNotify, severity: cmp.Or(sink.Severity(rule.Action.NotifySeverity), sink.Normal), sink: rule.Action.Notify, about: e.ID,
		// Without a subject, folding by the rule alone would hide all titles but the first. Without
		// the severity, a match of a rule that has been made urgent could fold into a row that is deferred.
		key: fmt.Sprint("rule ", e.OriginID, " ", rule.ID, " ", rule.Action.NotifySeverity, " ", cmp.Or(e.Subject, e.Title)),
		subject: subject{
			Heading: cmp.Or(rule.Name, "Rule matched") + " · " + where.Slug, Title: Quote(e.Title),
			Text: Quote(e.Title) + "\n" + text.Capital(outcome) + ".", Path: "/events/" + e.ID, EventID: e.ID,
		},
	}
}

// HookDisabled is the event for a hook that the server stopped calling. why
// goes on from "because".
func HookDisabled(where Where, hookID, why string) Event {
	return Event{
		Where: where, kind: TypeHookDisabled, severity: sink.High, key: "hook " + hookID,
		subject: subject{
			Heading: "Hook disabled · " + where.Slug, Title: "disabled hook " + hookID + " of " + where.Slug,
			Text: fmt.Sprintf("The notify hook %s of %s is disabled because %s. It wakes nothing until you run: switchboard hook enable %[1]s",
				hookID, where.Slug, why),
			Path: "/endpoints/" + where.Slug,
		},
	}
}

// Stalled is the event for a queue in which nothing has moved since since.
// Raise it as often as that is true; each sink is alerted once. hint ends the message.
func Stalled(where Where, pending int, since, now time.Time, hint string) Event {
	waited := now.Sub(since)
	return Event{
		Where: where, kind: TypeQueueStalled, severity: sink.Normal, key: "stalled " + where.EndpointID + " " + where.Queue, since: since,
		subject: subject{
			Heading: "Queue stalled · " + where.Queue, Title: "stalled queue " + where.Queue + " of " + where.Slug,
			Text: fmt.Sprintf("Nothing has been claimed from %s on %s for %dh %dm, with %d pending. %s",
				where.Queue, where.Slug, int(waited.Hours()), int(waited.Minutes())%60, pending, hint),
			Path: "/todos?state=pending&endpoint=" + where.Slug + "&queue=" + where.Queue,
		},
	}
}

// LeftWaiting is Stalled for a queue that moves, but whose oldest todo has been pending since since.
// A sink is alerted again only when all the work that it was alerted to has gone.
func LeftWaiting(where Where, pending int, since, now time.Time, hint string) Event {
	e, waited := Stalled(where, pending, since, now, hint), now.Sub(since)
	e.subject.Text = fmt.Sprintf("The oldest todo in %s on %s has waited %dh %dm while others were claimed, with %d pending. %s",
		where.Queue, where.Slug, int(waited.Hours()), int(waited.Minutes())%60, pending, hint)
	return e
}

// Capped is Stalled for work, waiting since since, that the hourly cap blocks.
// Such a queue moves with every claim, so a sink is alerted again only when all the
// work that it was alerted to has gone, and at most once an hour.
func Capped(where Where, pending, perHour int, since, now time.Time) Event {
	// On the hour, so that replicas agree on it.
	if lastHour := now.Truncate(time.Hour).Add(-time.Hour); since.After(lastHour) {
		since = lastHour
	}
	e := Stalled(where, pending, since, now, "")
	e.key, e.subject.Heading = "capped "+where.EndpointID+" "+where.Queue, "Hourly cap reached · "+where.Queue
	e.subject.Text = fmt.Sprintf("%s has reached its hourly cap of %d, with %d pending in %s. They are claimed as the cap allows.",
		where.Slug, perHour, pending, where.Queue)
	return e
}

// FromAgent is the event for an agent's own message. todoID may be empty.
func FromAgent(where Where, title string, severity sink.Severity, todoID string) Event {
	severity = cmp.Or(severity, sink.Normal)
	s := subject{
		Heading: "Message · " + where.Slug, Title: Quote(title), Text: where.Slug + " says: " + Quote(title),
		Path: "/endpoints/" + where.Slug, EventID: where.EventID,
	}
	if todoID != "" {
		s.Path = "/todos/" + todoID
	}
	// The severity is in the key, or an urgent repeat could fold into a row that is deferred.
	return Event{Where: where, kind: TypeOwnerNotify, severity: severity, key: fmt.Sprint("agent ", where.EndpointID, " ", severity, " ", s.Title), subject: s, about: todoID}
}
