package cli

import (
	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/work/doorbell"
)

func endpointPause(use, short string, paused bool) *cobra.Command {
	return onEndpoint(use, short, func(r *run, ref endpoint.Ref) error {
		return show(r, "change_endpoint", endpoint.ChangeInput{Ref: ref, Grants: endpoint.Grants{Paused: &paused}}, func(s *screen, e endpoint.Endpoint) {
			s.line("%s is %s.", e.Slug, endpointState(e))
			if e.Paused {
				s.line("Work still arrives, and waits for: %s", s.server.suggest("endpoint resume "+e.Slug))
			}
		})
	})
}

func endpointPresence() *cobra.Command {
	return onEndpoint("presence", "Say whether an endpoint is in or out, why, and until when", func(r *run, ref endpoint.Ref) error {
		return showPresence(r, "presence", ref, ref)
	})
}

// endpointClock makes clock-in or clock-out, whose inputs have the same fields.
func endpointClock(use, short, operation, forUsage string) *cobra.Command {
	var in endpoint.ClockInInput
	cmd := onEndpoint(use, short, func(r *run, ref endpoint.Ref) error {
		if err := r.filled("for"); err != nil {
			return err
		}
		in.Ref = ref
		return showPresence(r, operation, ref, in)
	})
	cmd.Flags().StringVar(&in.For, "for", "", forUsage)
	return cmd
}

func showPresence(r *run, operation string, ref endpoint.Ref, in any) error {
	return show(r, operation, in, func(s *screen, p endpoint.Presence) {
		why := map[string]string{"override": "its " + p.By + " clocked it " + p.State, "shift": "of its shift", "default": "it has no shift"}
		s.line("%s is %s, because %s.", ref.Endpoint, p.State, why[p.Cause])
		s.fields("Until", p.Until, "Override ends", p.OverrideEnds, "Shift", p.Shift)
		if p.Paused {
			s.line("It is paused, so claims, doorbells and hooks wait until you resume it.")
		}
		if !p.CappedUntil.IsZero() {
			s.line("It is at its %s, so claims, doorbells and hooks wait until %s.", p.Reached(), p.CappedUntil)
		}
	})
}

func endpointRings() *cobra.Command {
	var in doorbell.ListInput
	pages := &pager{operation: "list_rings", plural: "rings", request: &in.Request}
	cmd := onEndpoint("rings", "List an endpoint's doorbells, newest first, with what came of each", func(r *run, ref endpoint.Ref) error {
		in.Ref = ref
		return showPages(r, pages, &in, func(s *screen, list doorbell.List) {
			table(s, "rings", list.Rings, "ID\tSTATE\tREASON\tRUNG\tTODO", func(ring doorbell.Ring) []any {
				return []any{ring.ID, ring.State, ring.Reason, ring.RungAt, ring.TodoID}
			})
		})
	})
	pages.addFlags(cmd)
	cmd.Flags().BoolVar(&in.Unheard, "unheard", false, "only those with no claim and no acknowledgement in 15 minutes")
	return cmd
}

func endpointAck() *cobra.Command {
	return remote("ack ENDPOINT RING", "Say that a doorbell was heard; its work stays pending", func(r *run) error {
		in := doorbell.AckInput{Ref: endpoint.Ref{Endpoint: r.arg}, RingID: r.args[1]}
		return confirm(r, "ack_doorbell", in, "Acknowledged %s.", in.RingID)
	})
}
