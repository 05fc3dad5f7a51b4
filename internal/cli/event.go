package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/event"
	"github.com/switchboard/switchboard/internal/webhook"
)

func eventCommand() *cobra.Command {
	return group("event", "Look at the deliveries that webhooks took",
		eventList(), payloadCommand("read_event_payload"),
		remote("show ID", "Show a delivery with its headers and payload", func(r *run) error {
			return show(r, "get_webhook_event", event.Ref{ID: r.arg}, drawEvent)
		}))
}

func eventList() *cobra.Command {
	var in webhook.EventsInput
	pages := &pager{operation: "list_webhook_events", plural: "events", request: &in.Request}
	cmd := remote("list", "List an endpoint's deliveries, newest first", func(r *run) error {
		if in.WebhookID == "" {
			if err := r.pickEndpoint(&in.Ref); err != nil {
				return err
			}
		}
		return showPages(r, pages, &in, func(s *screen, list event.List) {
			table(s, "events", list.Events, "ID\tDISPOSITION\tRECEIVED\tACTOR\tTITLE", func(e event.Event) []any {
				return []any{e.ID, e.Disposition, e.ReceivedAt, e.Actor, brief(e.Title)}
			})
		})
	})
	addEndpointFlag(cmd, &in.Ref)
	pages.addFlags(cmd)
	cmd.Flags().StringVar(&in.WebhookID, "webhook", "", "only the deliveries to the webhook with this `id`")
	cmd.Flags().StringVar((*string)(&in.Disposition), "disposition", "", "only those that were queued, dropped or quarantined")
	return cmd
}

func drawEvent(s *screen, e event.Detail) {
	s.heading("Event " + e.ID)
	s.fields("Title", e.Title, "Disposition", e.Disposition, "Reason", e.Reason, "Source", e.Source, "Kind", e.Kind, "Actor", e.Actor,
		"Trust", e.Trust, "Webhook", e.OriginID, "Delivery id", e.DeliveryID, "Received", e.ReceivedAt)
	var headers []any
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		headers = append(headers, name, e.Headers[name])
	}
	s.heading("Headers")
	s.fields(headers...)
	drawPayload(s, e.Payload, e.PayloadSize, " 'switchboard event payload' writes them all.")
}
