package source

import (
	"net/http"

	"github.com/switchboard/switchboard/internal/signature"
)

// standard takes deliveries signed as Standard Webhooks, Svix's included.
var standard = Source{
	Name:        "standard",
	Label:       "Standard Webhooks",
	Advice:      "Add the URL as an endpoint in the sender's webhook settings, with this secret; if the sender shows a secret of its own, give that one to the webhook instead.",
	alias:       "svix",
	events:      anyEventNames,
	newSecret:   signature.NewSecret,
	checkSecret: signature.CheckSecret,
	verify:      signature.Verify,
	describe: func(h http.Header, payload string) Facts {
		kind, title := summarize(payload)
		return Facts{DeliveryID: signature.MessageID(h), Kind: kind, Title: title}
	},
}
