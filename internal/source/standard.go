package source

import (
	"net/http"

	"github.com/switchboard/switchboard/internal/signature"
)

// standard takes deliveries signed as Standard Webhooks, Svix's included.
var standard = Source{
	Name:        "standard",
	newSecret:   signature.NewSecret,
	checkSecret: signature.CheckSecret,
	verify:      signature.Verify,
	describe: func(h http.Header, payload string) Facts {
		kind, title := summarize(payload)
		return Facts{DeliveryID: signature.MessageID(h), Kind: kind, Title: title}
	},
}
