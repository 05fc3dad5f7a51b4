package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/intake"
)

func quarantineCommand() *cobra.Command {
	return group("quarantine", "Deal with the deliveries that are kept from agents",
		quarantineList(), eventShow(), quarantineRelease(), quarantineDiscard())
}

func quarantineList() *cobra.Command {
	in := webhook.EventsInput{Filter: event.Filter{Disposition: event.Quarantined}}
	pages := &pager{operation: "list_webhook_events", plural: "events", request: &in.Request}
	cmd := listCommand("List what is quarantined on all your endpoints, newest first", pages, &in, func(s *screen, list event.List) {
		table(s, "deliveries are in quarantine", list.Events, "ID\tWEBHOOK\tRECEIVED\tACTOR\tREASON\tTITLE", func(e event.Event) []any {
			return []any{e.ID, e.OriginID, e.ReceivedAt, e.Actor, brief(e.Reason), brief(e.Title)}
		})
	})
	addDeliveryFlags(cmd, &in)
	return cmd
}

func quarantineRelease() *cobra.Command {
	var in intake.ReleaseToInput
	var picked selection
	cmd := remote("release [ID...]", "Pass deliveries on: the rules run, and hints fire", func(r *run) error {
		if err := r.filled("queue", "endpoint"); err != nil {
			return err
		}
		if picked.all && in.Trust && picked.actor == "" {
			return usageError("--all with --trust would trust every stranger who has written; add --actor")
		}
		if in.Trust && picked.actor != "" {
			in.TrustOnly = []string{picked.actor}
		}
		return picked.each(r, "release_event", drawReleased, func(id string) any {
			in.ID = id
			return in
		})
	})
	picked.addFlags(cmd)
	cmd.Flags().BoolVar(&in.Trust, "trust", false, "also trust its sender and every author that it embeds, from now on; with --actor, only that one")
	cmd.Flags().StringVar(&in.Queue, "queue", "", "skip the rules, and make one todo in this `queue`")
	cmd.Flags().StringVar(&in.Endpoint, "endpoint", "", "skip the rules, and make one todo on the endpoint with this `slug` or name")
	return cmd
}

func drawReleased(s *screen, e intake.Routed) {
	drawRouted(s, e)
	if e.StillQuarantined != "" {
		s.line("The next such delivery is still quarantined: %s.", e.StillQuarantined)
	}
}

func quarantineDiscard() *cobra.Command {
	var picked selection
	cmd := remote("discard [ID...]", "Take deliveries out of quarantine without passing them on", func(r *run) error {
		draw := func(s *screen, e intake.Routed) { s.line("Discarded %s.", e.ID) }
		return picked.each(r, "discard_event", draw, func(id string) any { return event.Ref{ID: id} })
	})
	picked.addFlags(cmd)
	return cmd
}

// selection picks quarantined deliveries in place of their ids.
type selection struct {
	all            bool
	webhook, actor string
}

func (sel *selection) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&sel.all, "all", false, "all that are in quarantine, on all your endpoints")
	cmd.Flags().StringVar(&sel.webhook, "webhook", "", "with --all: only those of the webhook with this `id`")
	cmd.Flags().StringVar(&sel.actor, "actor", "", "with --all: only those that this `actor` sent, or that are quarantined because of them")
}

// ids lists them before any is touched, so a flood that goes on cannot keep the
// command running. The oldest is first, as once and latest expect.
func (sel *selection) ids(r *run) (ids []string, err error) {
	switch flag := r.given("webhook", "actor"); {
	case flag != "" && !sel.all:
		return nil, usageError("--" + flag + " narrows --all; add that")
	case sel.all == (len(r.args) > 0):
		return nil, usageError("give either ids or --all")
	case !sel.all:
		return r.args, nil
	}
	if err := r.filled("webhook", "actor"); err != nil {
		return nil, err
	}
	in := webhook.EventsInput{Filter: event.Filter{WebhookID: sel.webhook, Disposition: event.Quarantined}}
	for in.Limit = largestPage; ; {
		list, _, err := fetch[event.List](r, "list_webhook_events", in)
		if err != nil {
			return nil, err
		}
		for _, e := range list.Events {
			if sel.actor == "" || involves(e, sel.actor) {
				ids = append(ids, e.ID)
			}
		}
		in.Cursor = list.NextCursor
		if in.Cursor == "" {
			slices.Reverse(ids)
			return ids, nil
		}
	}
}

// involves reports whether the actor sent e, or is among those it is quarantined for.
func involves(e event.Event, actor string) bool {
	is := func(name string) bool { return sourceNamed(e.Source).SameActor(actor, name) }
	return is(e.Actor) || len(e.Trace) > 0 && slices.ContainsFunc(e.Trace[len(e.Trace)-1].Untrusted, is)
}

// each calls the operation for every delivery, and goes on past one that is
// refused. What was done is printed in any case.
func (sel *selection) each(r *run, operation string, draw func(*screen, intake.Routed), input func(id string) any) error {
	ids, err := sel.ids(r)
	if err != nil {
		return err
	}
	done := []json.RawMessage{}
	var failures []error
	for _, id := range ids {
		raw, err := r.server.call(r.cmd.Context(), operation, input(id))
		if err == nil {
			done = append(done, raw)
			continue
		}
		failures = append(failures, fmt.Errorf("%s: %w", brief(id), err))
		if !fault.Is(err, fault.NotFound) && !fault.Is(err, fault.Conflict) && !fault.Is(err, fault.InvalidArgument) {
			break // the rest would meet the same
		}
	}
	if len(failures) > 0 && len(ids) > 1 {
		failures = append(failures, fmt.Errorf("%d of %d were not done", len(ids)-len(done), len(ids)))
	}
	if len(done) == 0 && len(failures) > 0 {
		return errors.Join(failures...)
	}
	err = printJSON(r, encode(map[string]any{"events": done}), func(s *screen, list struct{ Events []intake.Routed }) {
		for _, e := range list.Events {
			draw(s, e)
		}
		if len(done) == 0 {
			s.line("No such deliveries are in quarantine.")
		}
	})
	return errors.Join(append(failures, err)...)
}
