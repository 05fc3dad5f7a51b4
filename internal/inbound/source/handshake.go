package source

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// maxHandshake is the largest body that can be a challenge.
const maxHandshake = 4 << 10

// handshake is a sender's test of a generic URL, and the answer that it needs.
type handshake struct {
	what   string
	body   string
	header http.Header
}

// MayShakeHands reports whether a request that is not a POST is worth reading.
func (s *Source) MayShakeHands(r *http.Request) bool {
	return s.SecretInURL() && r.ContentLength == 0 && (r.Method == http.MethodHead || r.Method == http.MethodGet || r.Method == http.MethodOptions)
}

// handshakeOf knows each test by its whole shape, since taking a delivery for one would lose it.
func (s *Source) handshakeOf(r Request, query form) (_ handshake, found bool) {
	switch {
	case len(r.Body) > maxHandshake:
		return handshake{}, false
	case r.Method == http.MethodHead:
		return handshake{what: "a HEAD request"}, true
	case len(r.Body) == 0:
		return s.bareHandshake(r, query)
	case r.Method == http.MethodPost:
		return bodyHandshake(r.Header, text.Body(r.Body))
	}
	return handshake{}, false
}

// bareHandshake is for a request with no body. The URL may have a query of its owner's too.
func (s *Source) bareHandshake(r Request, query form) (_ handshake, found bool) {
	field := func(name string) string {
		if values := query.values[name]; len(values) == 1 {
			return values[0].text
		}
		return ""
	}
	get := r.Method == http.MethodGet
	origin, okta, hookSecret := r.Header.Get("Webhook-Request-Origin"), r.Header.Get("X-Okta-Verification-Challenge"), r.Header.Get("X-Hook-Secret")
	switch token := field("validationToken") + field("validationtoken"); {
	case r.Method == http.MethodOptions:
		return handshake{what: "CloudEvents' validation", header: http.Header{"Webhook-Allowed-Origin": {origin}, "Webhook-Allowed-Rate": {"*"}, "Allow": {http.MethodPost}}}, origin != ""
	case token != "":
		return handshake{what: "Microsoft's validationToken", body: token}, true
	case !get:
		return handshake{what: "Asana's X-Hook-Secret", header: http.Header{"X-Hook-Secret": {hookSecret}}}, hookSecret != "" && query.keys == nil
	case field("hub.challenge") != "" && (field("hub.mode") == "subscribe" || field("hub.mode") == "unsubscribe"):
		return handshake{what: "WebSub's hub.challenge", body: field("hub.challenge")}, true
	case field("challenge") != "" && len(query.keys) == 1:
		return handshake{what: "a challenge", body: field("challenge")}, true
	case okta != "":
		return handshake{what: "Okta's verification", body: objectWith("verification", okta)}, true
	}
	// A GET with fields may be all that its sender has to say, and a 200 would hide its loss.
	fields, _ := keptQuery(query)
	return handshake{what: "a GET request"}, s.status == http.StatusOK && fields == nil
}

func bodyHandshake(h http.Header, body string) (_ handshake, found bool) {
	const eventGrid = "Microsoft.EventGrid.SubscriptionValidationEvent"
	if firstByte(body) == '[' && strings.Contains(body, eventGrid) {
		first, count := firstItem(body)
		code := firstOf(first, "data.validationCode")
		return handshake{what: "Event Grid's validation", body: objectWith("validationResponse", code)},
			count == 1 && code != "" && firstOf(first, "eventType") == eventGrid
	}
	if !strings.Contains(body, `"challenge"`) || !gjson.Valid(body) {
		return handshake{}, false
	}
	var names []string
	eachMember(body, func(key string, _ gjson.Result) { names = append(names, key) })
	only := func(allowed ...string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(allowed, name) })
	}
	m := membersOf(body, "challenge", "type")
	switch challenge := m["challenge"].Str; {
	case challenge == "":
	case only("challenge"):
		return handshake{what: "a challenge", body: objectWith("challenge", challenge)}, true
	case only("challenge", "type", "token") && m["type"].Str == "url_verification":
		return handshake{what: "Slack's url_verification", body: challenge}, true
	case only("challenge", "webhookId") && h.Get("Smartsheet-Hook-Challenge") == challenge:
		return handshake{what: "Smartsheet's challenge", body: objectWith("smartsheetHookResponse", challenge)}, true
	case only("challenge", "subscription") && h.Get("Twitch-Eventsub-Message-Type") == "webhook_callback_verification":
		return handshake{what: "Twitch's verification", body: challenge}, true
	}
	return handshake{}, false
}

func objectWith(name, value string) string {
	var f form
	f.add(name, formValue{text: text.Clean(value)})
	return string(f.object())
}
