package sink

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/egress"
)

const noAnswer = "the server gave no answer; check its URL and that it runs"

var networkAdvice = map[string]string{
	egress.ClassBlockedAddress: "the server's address is not public; the operator allows it with SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS",
	egress.ClassBlockedScheme:  "the server's URL is http://; the operator allows that with SWITCHBOARD_PUSH_ALLOW_HTTP",
	egress.ClassDNS:            "the server's name did not resolve",
	egress.ClassTimeout:        "the server did not answer in time",
	egress.ClassTLS:            "the server's certificate is not trusted, or it does not speak https",
}

func unanswered(e *egress.Error, connected bool) Result {
	r := Result{
		Outcome: Refused, Class: e.Class,
		Advice: cmp.Or(networkAdvice[e.Class], noAnswer),
	}
	if e.Retryable() {
		r.Outcome, r.Free = Later, !connected
	}
	return r
}

func (k *Kind) declined(status int) Result {
	r := Result{
		Outcome: Refused, Class: "http_" + strconv.Itoa(status),
		Advice: "that is not how " + k.Name + " answers; check the connection's URL, and any proxy in front of it",
	}
	switch {
	case status == http.StatusFailedDependency && k.advice[status] != "":
		r.Outcome = Unconfirmed
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		r.Outcome, r.Advice = Later, "the server is busy or failing"
		// A proxy that gave up does not know what the service did.
		r.Free = status != http.StatusGatewayTimeout
	case status >= 300 && status < 400:
		r.Advice = "the server redirects, which is not followed; make a connection with its final URL"
	}
	r.Advice = cmp.Or(k.advice[status], r.Advice)
	return r
}

// Explain returns the advice that goes with a stored class of failure.
func (k *Kind) Explain(class string) string {
	if status, err := strconv.Atoi(strings.TrimPrefix(class, "http_")); err == nil {
		return k.declined(status).Advice
	}
	return cmp.Or(networkAdvice[class], noAnswer)
}
