package cli

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/report/timeline"
	"github.com/switchboard/switchboard/internal/work/intake"
)

func eventCommand() *cobra.Command {
	return group("event", "Look at the deliveries that webhooks took",
		eventList(), eventShow(), payloadCommand("read_event_payload"),
		remote("replay ID", "Run a delivery through its webhook's present filters and rules, which makes new todos", func(r *run) error {
			return show(r, "replay_event", event.Ref{ID: r.arg}, drawRouted)
		}))
}

func eventShow() *cobra.Command {
	return remote("show ID", "Show a delivery with what decided it, its headers and its payload", func(r *run) error {
		ref := event.Ref{ID: r.arg}
		return showBoth(r, "get_webhook_event", ref, "get_event_outcome", ref, drawEvent)
	})
}

func eventList() *cobra.Command {
	var in webhook.EventsInput
	pages := &pager{operation: "list_webhook_events", plural: "events", request: &in.Request}
	cmd := remote("list", "Show what became of your deliveries, newest first, and which were refused", func(r *run) error {
		return showPages(r, pages, &in, func(s *screen, list webhook.Deliveries) {
			drawDeliveries(s, list)
			if len(list.Events)+len(list.Refusals) == 0 && r.given("disposition", "cursor", "search") == "" {
				s.line("None was refused either. Check the URL and the delivery log at the sender, and any proxy on the way.")
			}
		})
	})
	pages.addFlags(cmd)
	addDeliveryFlags(cmd, &in)
	cmd.Flags().StringVar((*string)(&in.Disposition), "disposition", "", "only those that were queued, dropped, quarantined or discarded")
	return cmd
}

func addDeliveryFlags(cmd *cobra.Command, in *webhook.EventsInput) {
	addSearchFlag(cmd, &in.Search)
	cmd.Flags().StringVar(&in.Endpoint, "endpoint", "", "only those of the endpoint with this `slug` or name")
	cmd.Flags().StringVar(&in.WebhookID, "webhook", "", "only the deliveries to the webhook with this `id`")
}

func drawDeliveries(s *screen, list webhook.Deliveries) {
	table(s, "events", list.Events, "ID\tDISPOSITION\tRECEIVED\tACTOR\tQUEUE OR REASON\tTITLE", func(e event.Event) []any {
		return []any{e.ID, e.Disposition, e.ReceivedAt, e.Actor, brief(cmp.Or(e.Reason, e.Queue)), brief(e.Title)}
	})
	if len(list.Refusals) > 0 {
		s.heading("Refused, and not stored")
		table(s, "", list.Refusals, "WEBHOOK\tCOUNT\tLAST\tFROM\tCAUSE", func(r webhook.Refusal) []any {
			return []any{r.WebhookID, r.Count, r.LastAt, r.From, r.Cause}
		})
	}
}

// drawRouted says what came of a release or a replay.
func drawRouted(s *screen, e intake.Routed) {
	if len(e.Trusted) > 0 {
		s.line("%s now trusts %s, for deliveries to come.", e.OriginID, e.Trusted)
	}
	for _, t := range e.Todos {
		s.line("%s made %s, in %s on %s.", e.ID, t.ID, t.Queue, t.Endpoint)
	}
	if len(e.Todos) == 0 && len(e.Trace) > 0 {
		s.line("%s made no todo: %s", e.ID, e.Trace[len(e.Trace)-1].Note)
	}
}

// eventStory is an event with what came of it.
type eventStory struct {
	event.Detail
	timeline.Outcome
}

func drawEvent(s *screen, e eventStory) {
	s.heading("Event " + e.ID)
	s.fields("Title", e.Title, "Disposition", e.Disposition, "Reason", e.Reason, "Source", e.Source, "Kind", e.Kind, "Actor", e.Actor,
		"Subject", e.Subject, "Query", string(e.Query), "Trust", e.Trust, "Webhook", e.OriginID, "Delivery id", e.DeliveryID, "Received", e.ReceivedAt,
		"Trust would add", e.WouldTrust)
	var steps []any
	for _, step := range e.Trace {
		if !step.At.IsZero() {
			step.Note += ", at " + cell(step.At)
		}
		steps = append(steps, decider(step), step.Note)
	}
	s.heading("Trace")
	s.fields(steps...)
	if len(e.Todos) > 0 {
		s.heading("Todos")
		for _, t := range e.Todos {
			drawState(s, t)
		}
	}
	var headers []any
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		headers = append(headers, name, e.Headers[name])
	}
	s.heading("Headers")
	s.fields(headers...)
	drawPayload(s, e.Payload, e.PayloadSize, " 'switchboard event payload' writes them all.")
}
