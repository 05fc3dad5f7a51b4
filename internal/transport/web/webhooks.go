package web

import (
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
)

// routedWebhook is a webhook with its rules and all that it feeds.
type routedWebhook struct {
	webhook.Webhook
	Routing webhook.Routing
}

// Own is the endpoint that the webhook is on.
func (w routedWebhook) Own() routing.Target { return w.Routing.Targets[0] }

// TrustsAll is also true of a webhook that needs no list and has none.
func (w routedWebhook) TrustsAll() bool { return w.TrustedActors == nil || w.TrustedActors.AllowAll }

func webhookInPath(v *visit) routedWebhook {
	ref := webhook.Ref{WebhookID: v.PathValue("id")}
	return routedWebhook{read[webhook.Webhook](v, "get_webhook", ref), read[webhook.Routing](v, "list_webhook_rules", ref)}
}

func webhookPage(v *visit) page {
	w := webhookInPath(v)
	var in webhook.EventsInput
	in.WebhookID, in.Limit = w.ID, 1
	latest := read[webhook.Deliveries](v, "list_webhook_events", in)
	data := struct {
		routedWebhook
		Latest webhook.Deliveries
	}{w, latest}
	return page{Template: "webhook", Title: "Webhook", Section: "endpoints", Data: data}
}
