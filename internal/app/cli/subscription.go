package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

func subscriptionCommand() *cobra.Command {
	return group("subscription", "Choose which events a sink takes",
		remote("list SINK", "List a sink's subscriptions", func(r *run) error {
			return show(r, "list_subscriptions", outbox.SinkRef{Sink: r.arg}, drawSubscriptions)
		}),
		subscriptionAdd(), subscriptionReplace(),
		remote("remove ID", "Remove a subscription", removeSubscription))
}

// filterFlags describes one subscription.
type filterFlags struct {
	outbox.Filter
	events []string
}

var filterFlagNames = []string{"event", "queue", "endpoint", "webhook", "min-severity", "excerpt"}

func (f *filterFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.events, "event", nil,
		"only these `types`: todo.dead_lettered, relay.exhausted, hook.disabled, queue.stalled, subject.capped, budget.reached, storage.low, server.downtime, webhook.silent, sink.failing, delivery.quarantined, owner.notify or rule.notify")
	flags.StringSliceVar(&f.Queues, "queue", nil, "only from these `queues`")
	flags.StringSliceVar(&f.EndpointIDs, "endpoint", nil, "only from the endpoints with these `slugs` or names")
	flags.StringSliceVar(&f.WebhookIDs, "webhook", nil, "only from the webhooks with these `ids`")
	flags.StringVar((*string)(&f.MinSeverity), "min-severity", "", "only from this `severity` up: low, normal or high")
	flags.BoolVar(&f.IncludeExcerpt, "excerpt", false, "add up to 280 characters of the payload, which then leave this server")
}

func (f *filterFlags) filter(r *run) (outbox.Filter, error) {
	for _, name := range f.events {
		f.EventTypes = append(f.EventTypes, outbox.Type(name))
	}
	// An unset shell variable must not widen a filter to everything.
	return f.Filter, r.filled(filterFlagNames...)
}

func subscriptionAdd() *cobra.Command {
	var flags filterFlags
	var replaces string
	cmd := remote("add SINK", "Have a sink take more events; to have it take fewer, use replace", func(r *run) error {
		filter, err := flags.filter(r)
		if err != nil {
			return err
		}
		sinks, err := r.sinks()
		if err != nil {
			return err
		}
		takesAll := slices.ContainsFunc(sinks, func(k outbox.Sink) bool {
			return refersTo(r.arg, k.Name, k.ID) && slices.ContainsFunc(k.Subscriptions, func(sub outbox.Subscription) bool { return sub.TakesAll() && sub.ID != replaces })
		})
		in := outbox.SubscribeInput{SinkRef: outbox.SinkRef{Sink: r.arg}, Filter: filter, Replaces: replaces}
		return show(r, "add_subscription", in, func(s *screen, added outbox.Subscription) {
			drawSubscriptionTable(s, []outbox.Subscription{added})
			if takesAll {
				s.line("The sink still takes every event, by another subscription. To have it take only these, use replace in place of add.")
			}
		})
	})
	cmd.Flags().StringVar(&replaces, "replaces", "", "the `id` of a subscription whose place it takes")
	flags.add(cmd)
	return cmd
}

func subscriptionReplace() *cobra.Command {
	var flags filterFlags
	var none bool
	cmd := remote("replace SINK", "Replace all of a sink's subscriptions with one; with no flag, it takes every event", func(r *run) error {
		in := outbox.ReplaceInput{SinkRef: outbox.SinkRef{Sink: r.arg}, Subscriptions: []outbox.Filter{}}
		if !none {
			filter, err := flags.filter(r)
			if err != nil {
				return err
			}
			in.Subscriptions = append(in.Subscriptions, filter)
		}
		return show(r, "set_sink_subscriptions", in, drawSubscriptions)
	})
	flags.add(cmd)
	cmd.Flags().BoolVar(&none, "none", false, "leave it with none, so that it takes no event")
	for _, name := range filterFlagNames {
		cmd.MarkFlagsMutuallyExclusive("none", name)
	}
	return cmd
}

func removeSubscription(r *run) error {
	sinks, err := r.sinks()
	if err != nil {
		return err
	}
	id := strings.ToLower(strings.TrimSpace(r.arg))
	for _, k := range sinks {
		if slices.ContainsFunc(k.Subscriptions, func(sub outbox.Subscription) bool { return sub.ID == id }) {
			return show(r, "delete_subscription", outbox.UnsubscribeInput{SinkRef: outbox.SinkRef{Sink: k.ID}, ID: id}, func(s *screen, _ op.Deleted) {
				s.line("Removed %s from %s.", id, k.Name)
				if len(k.Subscriptions) == 1 {
					s.line("That was its last, so it takes no event now.")
				}
			})
		}
	}
	return fault.Missing("subscription")
}

func drawSubscriptions(s *screen, list outbox.SubscriptionList) {
	drawSubscriptionTable(s, list.Subscriptions)
	for _, sub := range list.Subscriptions {
		if sub.Stranded() {
			s.line("%s takes nothing new, since what it names was revoked or deleted.", sub.ID)
		}
	}
}

func drawSubscriptionTable(s *screen, list []outbox.Subscription) {
	table(s, "subscriptions", list, "ID\tMIN SEVERITY\tEXCERPT\tEVENTS\tQUEUES\tENDPOINTS\tWEBHOOKS", func(sub outbox.Subscription) []any {
		return []any{sub.ID, sub.MinSeverity, yesOrNo(sub.IncludeExcerpt), orAll(sub.EventTypes), orAll(sub.Queues), orAll(sub.EndpointIDs), orAll(sub.WebhookIDs)}
	})
}
