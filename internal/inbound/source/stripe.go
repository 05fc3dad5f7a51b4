package source

import (
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const stripePing = "v2.core.event_destination.ping"

// stripe's secret looks like one of Standard Webhooks, but is not decoded.
var stripe = Source{
	Name:        "stripe",
	Label:       "Stripe",
	Retries:     72 * time.Hour,
	Advice:      "In Workbench > Webhooks, add a destination with the URL, then give this webhook the signing secret (whsec_…) that Stripe shows.",
	Dictates:    true,
	events:      eventNames{example: "invoice.paid", marks: "[]", handshakes: stripePing},
	checkSecret: checkStripeSecret,
	verify:      verifyStripe,
	describe:    describeStripe,
	excerpt:     excerptAt("data.object.description"),
	Brief:       stripeBrief,
}

// stripeBrief has what the common objects share, and names a customer only by id.
var stripeBrief = brief.NewShape("id type livemode account data.previous_attributes related_object.id related_object.type",
	paths("data.object", `id object status description metadata number customer charge payment_intent subscription
		amount amount_due amount_paid amount_refunded amount_total currency reason billing_reason payment_status client_reference_id
		failure_code failure_message last_payment_error.code last_payment_error.message attempt_count next_payment_attempt
		cancel_at_period_end cancellation_details evidence_details.due_by items.data.#.price.id items.data.#.quantity`),
)

func checkStripeSecret(secret string) error {
	for _, prefix := range []string{"sk_", "rk_", "pk_"} {
		if strings.HasPrefix(secret, prefix) {
			return errors.New("that is an API key; give the destination's signing secret, which starts with whsec_")
		}
	}
	return checkLiteralSecret(secret)
}

// verifyStripe takes any one of several signatures, as sent while Stripe rolls
// its secret.
func verifyStripe(h http.Header, secret string, now time.Time, body []byte) error {
	header := h.Get("Stripe-Signature")
	if header == "" {
		return missingHeader("Stripe-Signature")
	}
	var timestamp string
	for part := range strings.SplitSeq(header, ",") {
		if t, ok := strings.CutPrefix(strings.TrimSpace(part), "t="); ok {
			timestamp = t
		}
	}
	if err := signature.CheckTimestamp(timestamp, now); err != nil {
		return err
	}
	want := digest(secret, timestamp+".", body)
	for part := range strings.SplitSeq(header, ",") {
		digits, ok := strings.CutPrefix(strings.TrimSpace(part), "v1=")
		if got, err := hex.DecodeString(digits); ok && err == nil && hmac.Equal(got, want) {
			return nil
		}
	}
	return errMismatch
}

func describeStripe(_ http.Header, payload string) Facts {
	m := membersOf(payload, "id", "type", "livemode", "data", "related_object", "created")
	kind := m.first("type")
	object := m.first("data.object.id", "related_object.id") // a thin event has only the second
	f := Facts{
		DeliveryID: m.first("id"),
		Kind:       kind,
		Action:     lastPart(kind, '.'),
		Subject:    subjectOf("stripe", object),
		Handshake:  kind == stripePing,
	}
	mode, events := "", "https://dashboard.stripe.com/events/"
	if m["livemode"].Type == gjson.False {
		mode, events = "test mode", "https://dashboard.stripe.com/test/events/"
	}
	f.URL, f.At = text.Prefixed(events, url.PathEscape(f.DeliveryID)), timeOf(m.first("created"))
	if kind != "" {
		f.Title = headline(kind+text.Prefixed(" for ", object), mode, m.first("data.object.failure_message",
			"data.object.last_payment_error.message", "data.object.reason", "data.object.description", "data.object.number"))
	}
	return f
}
