package outbox

import (
	"cmp"
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
)

const maxSubscriptions = 20

// Filter says which events a sink wants. An event must pass every part of it;
// an empty list passes all.
type Filter struct {
	EventTypes     []Type        `json:"event_types,omitzero" maxItems:"20" enum:"todo.dead_lettered,relay.exhausted,hook.disabled,queue.stalled,subject.capped,budget.reached,storage.low,server.downtime,webhook.silent,sink.failing,delivery.quarantined,rule.notify,owner.notify" doc:"The default is every event. todo.dead_lettered includes relay.exhausted."`
	Queues         []string      `json:"queues,omitzero" maxItems:"32" doc:"Only events in these queues."`
	EndpointIDs    []string      `json:"endpoint_ids,omitzero" maxItems:"32" doc:"Only these endpoints' events. Slugs and names are taken too."`
	WebhookIDs     []string      `json:"webhook_ids,omitzero" maxItems:"32" doc:"Only events about these webhooks' deliveries and their todos."`
	MinSeverity    sink.Severity `json:"min_severity,omitempty" enum:"low,normal,high" doc:"The default is low."`
	IncludeExcerpt bool          `json:"include_excerpt,omitempty" doc:"Add up to 280 characters of the todo's payload, which then leave this server."`
}

// Subscription is a stored Filter. A sink is alerted to an event once, however many match.
type Subscription struct {
	ID string `json:"id"`
	Filter
	Names map[string]string `json:"names,omitempty" doc:"In a list: a name for each of endpoint_ids and webhook_ids. One that was revoked or deleted has none."`
}

// TakesAll reports whether the filter passes every event.
func (f Filter) TakesAll() bool {
	return len(f.EventTypes)+len(f.Queues)+len(f.EndpointIDs)+len(f.WebhookIDs) == 0 && f.MinSeverity.Rank() == 0
}

// Stranded reports whether all the endpoints, or all the webhooks, that a listed subscription names are gone.
func (s Subscription) Stranded() bool {
	gone := func(ids []string) bool {
		return len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return s.Names[id] != "" })
	}
	return gone(s.EndpointIDs) || gone(s.WebhookIDs)
}

// name fills in Names. What a subscription names can end without it.
func (n *Outbox) name(ctx context.Context, list []Subscription) error {
	for i, s := range list {
		list[i].Names = map[string]string{}
		if len(s.EndpointIDs) > 0 {
			endpoints, err := n.Endpoints.Load(ctx, s.EndpointIDs)
			if err != nil {
				return err
			}
			for _, e := range endpoints {
				if e.RevokedAt.IsZero() {
					list[i].Names[e.ID] = e.Slug
				}
			}
		}
		for _, webhookID := range s.WebhookIDs {
			if w, err := n.Webhooks.Load(ctx, webhookID); err == nil {
				list[i].Names[w.ID] = w.Slug() + "/" + w.Name
			} else if !fault.Is(err, fault.NotFound) {
				return err
			}
		}
	}
	return nil
}

func subscriptionsOf(ctx context.Context, q db.Querier, sinkID string) ([]Subscription, error) {
	type stored struct {
		Subscription
		rank int
	}
	rows, err := db.All(ctx, q, func(s *stored) []any {
		return []any{&s.ID, db.JSON(&s.EventTypes), db.JSON(&s.Queues), db.JSON(&s.EndpointIDs), db.JSON(&s.WebhookIDs), &s.rank, &s.IncludeExcerpt}
	}, `SELECT id, event_types, queues, endpoint_ids, webhook_ids, min_severity, include_excerpt FROM subscriptions WHERE sink_id = $1 ORDER BY id`, sinkID)
	list := make([]Subscription, len(rows))
	for i, row := range rows {
		row.MinSeverity = sink.Severities[row.rank]
		list[i] = row.Subscription
	}
	return list, err
}

// clean puts filters into their stored form, and checks that what they name is the owner's.
func (n *Outbox) clean(ctx context.Context, who access.Caller, filters []Filter) (err error) {
	for i := range filters {
		f := &filters[i]
		f.MinSeverity, f.EventTypes = cmp.Or(f.MinSeverity, sink.Low), append([]Type{}, f.EventTypes...)
		if f.Queues, err = mapped(f.Queues, func(name string) (string, error) { return endpoint.CleanName("queues", name) }); err != nil {
			return err
		}
		if f.EndpointIDs, err = mapped(f.EndpointIDs, func(ref string) (string, error) {
			e, err := n.Endpoints.OfOwner(ctx, who.OwnerID(), endpoint.Ref{Endpoint: ref})
			return e.ID, err
		}); err != nil {
			return err
		}
		if f.WebhookIDs, err = mapped(f.WebhookIDs, func(webhookID string) (string, error) {
			w, err := n.Webhooks.Load(ctx, webhookID)
			if err == nil && w.OwnerID != who.OwnerID() {
				err = fault.Missing("webhook")
			}
			return webhookID, err
		}); err != nil {
			return err
		}
	}
	return nil
}

// mapped never returns a nil list, which would be stored as null.
func mapped(list []string, f func(string) (string, error)) (_ []string, err error) {
	out := make([]string, len(list))
	for i := 0; err == nil && i < len(list); i++ {
		out[i], err = f(list[i])
	}
	return out, err
}

func (n *Outbox) subscribe(tx *db.Tx, sinkID string, filters ...Filter) []Subscription {
	added := make([]Subscription, len(filters))
	for i, f := range filters {
		added[i] = Subscription{ID: id.New("su", n.order.Next(n.Clock.Now())), Filter: f}
		tx.Exec(`INSERT INTO subscriptions (id, sink_id, event_types, queues, endpoint_ids, webhook_ids, min_severity, include_excerpt)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, added[i].ID, sinkID,
			db.JSON(&f.EventTypes), db.JSON(&f.Queues), db.JSON(&f.EndpointIDs), db.JSON(&f.WebhookIDs), f.MinSeverity.Rank(), f.IncludeExcerpt)
	}
	return added
}

// SinkRef picks the sink that subscriptions are on.
type SinkRef struct {
	Sink string `json:"sink" doc:"The sink's name or id."`
}

// SubscriptionList is all of a sink's subscriptions.
type SubscriptionList struct {
	Subscriptions []Subscription `json:"subscriptions"`
}

// Subscriptions returns a sink's subscriptions, oldest first.
func (n *Outbox) Subscriptions(ctx context.Context, who access.Caller, in SinkRef) (SubscriptionList, error) {
	s, err := findSink(ctx, n.DB, who.OwnerID(), in.Sink)
	if err == nil {
		err = n.name(ctx, s.Subscriptions)
	}
	return SubscriptionList{s.Subscriptions}, err
}

// SubscribeInput is one more subscription.
type SubscribeInput struct {
	SinkRef
	Filter
	Replaces string `json:"replaces,omitempty" doc:"The id of a subscription whose place it takes."`
}

// Subscribe adds a subscription.
func (n *Outbox) Subscribe(ctx context.Context, who access.Caller, in SubscribeInput) (added Subscription, err error) {
	filters := []Filter{in.Filter}
	if err := n.clean(ctx, who, filters); err != nil {
		return added, err
	}
	err = n.withSink(ctx, who, in.Sink, func(tx *db.Tx, s *Sink) error {
		if in.Replaces != "" {
			if !s.unsubscribe(tx, in.Replaces) {
				return fault.New(fault.Conflict, "the subscription to replace has been changed or removed; look at the sink's subscriptions again")
			}
		} else if len(s.Subscriptions) >= maxSubscriptions {
			return fault.New(fault.CeilingExceeded, "this sink has %d subscriptions; remove one first", maxSubscriptions)
		}
		added = n.subscribe(tx, s.ID, filters...)[0]
		return nil
	})
	return added, err
}

// ReplaceInput is a sink's new subscriptions.
type ReplaceInput struct {
	SinkRef
	Subscriptions []Filter `json:"subscriptions" maxItems:"20" doc:"Replaces them all. An empty list silences the sink, and [{}] takes every event."`
}

// ReplaceSubscriptions sets all of a sink's subscriptions.
func (n *Outbox) ReplaceSubscriptions(ctx context.Context, who access.Caller, in ReplaceInput) (list SubscriptionList, err error) {
	if err := n.clean(ctx, who, in.Subscriptions); err != nil {
		return list, err
	}
	err = n.withSink(ctx, who, in.Sink, func(tx *db.Tx, s *Sink) error {
		tx.Exec(`DELETE FROM subscriptions WHERE sink_id = $1`, s.ID)
		list.Subscriptions = n.subscribe(tx, s.ID, in.Subscriptions...)
		return nil
	})
	if err == nil {
		err = n.name(ctx, list.Subscriptions)
	}
	return list, err
}

// UnsubscribeInput picks a subscription.
type UnsubscribeInput struct {
	SinkRef
	ID string `json:"id" doc:"The subscription's id."`
}

// Unsubscribe removes a subscription.
func (n *Outbox) Unsubscribe(ctx context.Context, who access.Caller, in UnsubscribeInput) error {
	return n.withSink(ctx, who, in.Sink, func(tx *db.Tx, s *Sink) error {
		if !s.unsubscribe(tx, in.ID) {
			return fault.Missing("subscription")
		}
		return nil
	})
}

// unsubscribe reports whether the sink had the subscription.
func (s *Sink) unsubscribe(tx *db.Tx, subscriptionID string) bool {
	has := slices.ContainsFunc(s.Subscriptions, func(sub Subscription) bool { return sub.ID == subscriptionID })
	if has {
		tx.Exec(`DELETE FROM subscriptions WHERE id = $1`, subscriptionID)
	}
	return has
}
