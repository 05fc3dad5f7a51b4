package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const maxExcerpt = 280 // characters

// nouns is what to call one event of each type, and several if an s will not do.
var nouns = map[Type][]string{
	TypeDeadLettered:  {"dead letter"},
	TypeRecovered:     {"todo done after all", "todos done after all"},
	TypeHookDisabled:  {"disabled hook"},
	TypeSubjectCapped: {"capped subject"},
	TypeBudgetReached: {"spent budget"},
	TypeStorageLow:    {"storage warning"},
	TypeDowntime:      {"report of downtime", "reports of downtime"},
	TypeWebhookSilent: {"silent webhook"},
	TypeSinkFailing:   {"failing sink"},
	TypeQueueStalled:  {"stalled queue"},
	TypeQuarantined:   {"quarantined delivery", "quarantined deliveries"},
	TypeRuleNotify:    {"rule match", "rule matches"},
	TypeOwnerNotify:   {"message from an agent", "messages from agents"},
	TypeDigest:        {"digest"},
}

func (n *Outbox) compose(ctx context.Context, d *dispatch) sink.Message {
	if len(d.tallies) == 1 && d.tallies[0].keys == 1 && !d.first[0].onlyCounted() {
		all := d.first[0]
		all.Count = d.tallies[0].events
		// The owner may have opted out while the row waited.
		all.excerpt = all.excerpt && slices.ContainsFunc(d.sink.Subscriptions, func(s Subscription) bool { return s.IncludeExcerpt })
		return n.single(ctx, all)
	}
	return n.coalesced(ctx, d)
}

func (n *Outbox) single(ctx context.Context, r Notification) sink.Message {
	s := r.subject
	if s.Link != "" {
		return sink.Message{Title: s.Heading, Body: s.Text, Link: s.Link, Severity: r.Severity}
	}
	link := n.BoardLinks(ctx, r.ownerID)(s.Path)
	switch {
	case r.Count == 1:
	case s.Plural != "":
		s.Text = fmt.Sprint(r.Count, " ", s.Plural)
	default:
		s.Text += fmt.Sprintf(" (%d times)", r.Count)
	}
	lines := []string{s.Text, "Board: " + link}
	if strings.Contains(s.Text, ": switchboard ") { // without the flag, the command would act for the person
		if slug, _ := owner.TeamSlug(ctx, n.DB, r.ownerID); slug != "" {
			lines = slices.Insert(lines, 1, "In the CLI, add: --team "+slug)
		}
	}
	if r.Quiet {
		lines = slices.Insert(lines, 1, "Held during quiet hours.")
	}
	origin := n.origin(ctx, s.EventID)
	if origin.Link != "" && len(origin.Link) <= sink.MaxLink {
		lines = append(lines, "Origin: "+origin.Link)
	}
	if excerpt := shortLine(origin.Body, maxExcerpt); r.excerpt && excerpt != "" {
		lines = append(lines, "Excerpt: "+excerpt)
	}
	return sink.Message{Title: s.Heading, Body: strings.Join(lines, "\n"), Link: link, Severity: r.Severity}
}

// BoardLinks returns what makes a link to a path on an owner's board. A team's
// links name it, since the reader may be in several.
func (n *Outbox) BoardLinks(ctx context.Context, ownerID string) func(path string) string {
	slug, _ := owner.TeamSlug(ctx, n.DB, ownerID) // a message is worth sending without it
	return func(path string) string {
		if strings.Contains(path, "?") {
			return n.BaseURL + path + text.Prefixed("&team=", slug)
		}
		return n.BaseURL + path + text.Prefixed("?team=", slug)
	}
}

// origin is read from the delivery at the last moment, so the outbox holds no
// payload text. A message is worth sending without it.
func (n *Outbox) origin(ctx context.Context, eventID string) source.Origin {
	if eventID == "" {
		return source.Origin{}
	}
	sourceName, payload, err := n.History.Head(ctx, eventID)
	if err != nil && !fault.Is(err, fault.NotFound) {
		n.Log.Warn("a message goes without its origin", "event", eventID, "error", err)
	}
	return source.OriginOf(sourceName, payload)
}

// coalesced accounts for all that the budget or quiet hours deferred, or the sink missed.
func (n *Outbox) coalesced(ctx context.Context, d *dispatch) sink.Message {
	var counts []string
	rows, events := 0, 0
	for _, t := range d.tallies {
		rows, events = rows+t.rows, events+t.events
		counts = append(counts, text.Plural(t.events, nouns[t.kind]...))
	}
	why, path := "Deferred to spare you a flood: ", "/"
	if slices.ContainsFunc(d.first, func(r Notification) bool { return r.LastError != "" }) {
		why, path = "Could not be sent earlier: ", "/settings/notifications/log"
	}
	title := text.Plural(events, "more alert")
	if slices.ContainsFunc(d.first, func(r Notification) bool { return r.Quiet }) {
		title, why = text.Plural(events, "alert")+" from quiet hours", "Held during quiet hours: "
	}
	lines := []string{why + strings.Join(counts, ", ") + "."}
	named := slices.DeleteFunc(slices.Clone(d.first), Notification.onlyCounted)
	for _, r := range named {
		line := "• " + r.Title
		if r.Count > 1 {
			line += fmt.Sprintf(" (%d times)", r.Count)
		}
		lines = append(lines, line)
	}
	if len(named) > 0 && rows > len(named) {
		lines = append(lines, fmt.Sprintf("…and %d more.", rows-len(named)))
	}
	link := n.BoardLinks(ctx, d.sink.ownerID)(path)
	return sink.Message{
		Title: "Switchboard · " + title, Body: strings.Join(append(lines, "Board: "+link), "\n"),
		Link: link, Severity: d.first[0].Severity,
	}
}
