package hook

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
)

const (
	// challengesPerSecond is for each owner and host. With the host alone, one owner could shut
	// the others out of a hosted client.
	challengesPerSecond = 2
	maxEcho             = 16 << 10
	challengeFailed     = "challenge_failed"
)

// CallbackError is a URL that did not show that it wants deliveries.
type CallbackError struct {
	// Reason is one of the extension's categories, and never the receiver's text or status.
	Reason string
}

func (e *CallbackError) Error() string {
	if e.Reason == challengeFailed {
		return `delivery.url: it must answer the verification with a 2xx and {"challenge": "<the one that was sent>"}`
	}
	return "delivery.url: it could not be reached (" + e.Reason + ")"
}

// category is the nearest that the extension has to a class of failure.
func category(class string) string {
	switch class {
	case egress.ClassTimeout, "http_4xx", "http_5xx":
		return class
	case egress.ClassTLS:
		return "tls_error"
	case "rate_limited", "redirect":
		return "http_4xx"
	}
	return "connection_refused"
}

// challenge has the URL echo a nonce, which is good for this one call. Without it,
// a subscription could flood a stranger.
func (h *Hooks) challenge(ctx context.Context, r *row, callback, plain string) error {
	u, err := url.Parse(callback)
	if err != nil {
		return err
	}
	now, nonce := db.Now(h.Clock), rand.Text()
	if h.challenges.Take(r.ownerID+" "+strings.ToLower(strings.TrimSuffix(u.Hostname(), ".")), now) != nil {
		return fault.New(fault.RateLimited, "too many callbacks on this host were verified just now; try again in a second")
	}
	body := fmt.Appendf(nil, `{"type":"verification","challenge":%q}`, nonce)
	answer, err := h.post(ctx, r, egress.Request{URL: callback, Body: body, MaxBody: maxEcho}, []string{plain}, id.New("msg_verification", now), now)
	failure, failed := errors.AsType[*egress.Error](err)
	echo := gjson.GetBytes(answer.Body, "challenge").Str
	switch {
	case failed && !failure.Retryable():
		err = fault.Invalid("delivery.url", "%s", failure.Advice)
	case failed:
		err = &CallbackError{category(failure.Class)}
	case err == nil && (answer.Status/100 != 2 || subtle.ConstantTimeCompare([]byte(echo), []byte(nonce)) != 1):
		err = &CallbackError{challengeFailed}
	}
	if err != nil {
		h.metrics.subscriptions.WithLabelValues(stepUnverified).Inc()
	}
	return err
}
