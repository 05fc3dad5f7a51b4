package web

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/alert/sink"
)

type alertType struct {
	Type  outbox.Type
	Label string
}

var alertTypes = []alertType{
	{outbox.TypeDeadLettered, "Dead letters"},
	{outbox.TypeRelayExhausted, "Dead letters from workers"},
	{outbox.TypeQuarantined, "Quarantined deliveries"},
	{outbox.TypeHookDisabled, "Disabled hooks"},
	{outbox.TypeSubjectCapped, "Loops on one subject"},
	{outbox.TypeBudgetReached, "Spent budgets"},
	{outbox.TypeStorageLow, "Storage running out"},
	{outbox.TypeDowntime, "Server downtime"},
	{outbox.TypeWebhookSilent, "Silent webhooks"},
	{outbox.TypeSinkFailing, "Failing sinks"},
	{outbox.TypeQueueStalled, "Stalled queues"},
	{outbox.TypeRuleNotify, "Rules that notify"},
	{outbox.TypeOwnerNotify, "Messages from agents"},
}

type sinksData struct {
	outlets
	Types []alertType
}

// Draft is what the form for a sink's next subscription starts from. It takes the
// place of one that takes every event, beside which it would make no difference.
func (sinksData) Draft(s outbox.Sink) outbox.Subscription {
	if i := slices.IndexFunc(s.Subscriptions, outbox.Subscription.TakesAll); i >= 0 {
		return s.Subscriptions[i]
	}
	return outbox.Subscription{}
}

// In reports whether a subscription names the type.
func (t alertType) In(types []outbox.Type) bool { return slices.Contains(types, t.Type) }

// Takes names the events that a subscription takes.
func (sinksData) Takes(f outbox.Filter) string {
	var labels []string
	for _, t := range alertTypes {
		if slices.Contains(f.EventTypes, t.Type) {
			labels = append(labels, strings.ToLower(t.Label))
		}
	}
	if labels == nil {
		return "every event"
	}
	return strings.Join(labels, ", ")
}

// IDs lists the connections of a kind, for data-when.
func (d sinksData) IDs(kind string) string {
	var ids []string
	for _, c := range d.OfKind(kind) {
		ids = append(ids, c.ID)
	}
	return strings.Join(ids, " ")
}

func sinksPage(v *visit) page {
	return page{Template: "sinks", Title: "Notifications", Section: "settings", Data: sinksData{listOutlets(v), alertTypes}}
}

// addSink is create_sink with one menu for two fields: _via is a kind of server,
// or the id of a connection. _events is the types of its one subscription.
func addSink(v *visit) error {
	if types := v.PostForm["_events"]; len(types) > 0 {
		subscriptions, _ := json.Marshal([]map[string][]string{{"event_types": types}}) // text always encodes
		v.PostForm.Set("subscriptions", string(subscriptions))
	}
	if via := v.PostForm.Get("_via"); slices.Contains(sink.Names(), via) {
		v.PostForm.Set("kind", via)
	} else {
		v.PostForm.Set("connection", via)
	}
	if _, err := v.runForm(v.board.ops["create_sink"]); err != nil {
		return err
	}
	return v.redirect(v.Base() + "settings/notifications")
}
