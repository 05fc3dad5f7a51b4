package source

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/signature"
)

// standard takes deliveries signed as Standard Webhooks, Svix's included.
var standard = Source{
	Name:        "standard",
	Open:        true,
	Label:       "Standard Webhooks",
	Retries:     24 * time.Hour,
	Advice:      "Add the URL as an endpoint in the sender's webhook settings, with the secret; if the sender shows a secret of its own, give that one to the webhook instead.",
	alias:       "svix",
	events:      anyEventNames,
	newSecret:   signature.NewSecret,
	checkSecret: signature.CheckSecret,
	verify:      signature.Verify,
	describe: func(h http.Header, payload string) Facts {
		m := membersOf(payload, summaryMembers...)
		f := summarize(m, payload)
		// Stored headers lack the signature that tells the two sets apart.
		f.DeliveryID = cmp.Or(signature.MessageID(h), h.Get("Svix-Id"))
		f.Action = cmp.Or(lastPart(f.Kind, '.'), f.Action)
		f.Subject = subjectOf("standard", strings.TrimSuffix(f.Kind, "."+f.Action), "/", m.first("data.id"))
		f.At = timeOf(m.first("timestamp")) // the header's is when it was sent
		return f
	},
	Brief: brief.NewShape("* type timestamp data.id data.title data.message data.*"),
}
