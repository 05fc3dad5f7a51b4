package doctor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/app/doctor/probe"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// reply is the server's answer to one probe, or why there is none.
type reply struct {
	probe.Answer
	tls     *tls.ConnectionState
	failure *failure
}

type failure struct {
	detail, advice string
	// silent is set if nothing answered. cause is then why.
	silent bool
	cause  error
}

// ask sends a probe of the given size, and checks that this instance got all of it.
func (e *exam) ask(ctx context.Context, base string, size int, timeout time.Duration) (r reply) {
	// A firewall may refuse a body that is not the JSON which it claims to be.
	body := bytes.Repeat([]byte("x"), max(size, 16))
	copy(body, `{"probe":"`)
	copy(body[len(body)-2:], `"}`)
	ticket := probe.Ticket(e.box, time.Now())
	header := http.Header{"Content-Type": {"application/json"}, probe.Header: {ticket}}
	got, err := e.fetch(ctx, http.MethodPost, base+probe.Path, header, body, timeout)
	if err != nil {
		return reply{failure: unanswered(base, err)}
	}
	var genuine bool
	r.tls = got.TLS
	r.Answer, genuine = probe.Open(e.box, ticket, got.body)
	switch {
	case !genuine:
		r.failure = foreign(base, got)
	case r.Refusal != nil:
		r.failure = &failure{detail: base + " refuses: " + r.Refusal.Message, advice: "The server's log has the cause."}
	case r.Sum != sha256.Sum256(body):
		r.failure = &failure{detail: "a body is changed on its way to " + base, advice: "No signature survives that. Have the proxy pass bodies on as they are."}
	default:
		r.failure = e.checkPulse(ctx, base, r.Answer)
	}
	return r
}

// checkPulse tells this instance from a restored or copied one, which has the same key.
func (e *exam) checkPulse(ctx context.Context, base string, a probe.Answer) *failure {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	switch here, err := a.Pulse.In(ctx, e.db); {
	case err != nil:
		return &failure{detail: "the database stopped answering: " + err.Error(), advice: "Run the doctor again."}
	case !here:
		return &failure{
			detail: base + " leads to a Switchboard with this key but another database",
			advice: "After a move or a restore, stop the old server, and point the name or the proxy at this one.",
		}
	}
	return nil
}

// unproven reports on a server that the doctor can't identify, since it lacks the key.
func unproven(local string, got response, err error) []Finding {
	if err != nil {
		return server.fault(unanswered(local, err).detail, startAdvice)
	}
	return server.skipped(fmt.Sprintf("%s/healthz answers %d; it takes the database and the key to tell whose server that is", local, got.StatusCode))
}

type response struct {
	*http.Response
	body string
}

func (e *exam) fetch(ctx context.Context, method, target string, header http.Header, body []byte, timeout time.Duration) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	request.Header = header
	request.Header.Set("User-Agent", "Switchboard-Doctor")
	// A bare transport follows no redirect and knows none of this machine's proxies, like a sender.
	in, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return response{}, err
	}
	defer in.Body.Close()
	content, _ := io.ReadAll(io.LimitReader(in.Body, 64<<10)) // half an answer does not open
	return response{in, string(content)}, nil
}

func unanswered(base string, err error) *failure {
	f := &failure{detail: fmt.Sprintf("no answer from %s (%v)", base, err), cause: err}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		f.advice = "Check the name in SWITCHBOARD_BASE_URL, and its DNS record."
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		f.advice = "Senders refuse it too. Serve a current certificate for this name, with its whole chain. For a private authority, set SSL_CERT_FILE."
	} else if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		f.advice = "That port speaks plain HTTP. Correct SWITCHBOARD_BASE_URL, or give the proxy a certificate."
	} else {
		f.silent = true
		f.advice = "Check that the proxy or tunnel runs, and that the firewall lets its port through. " +
			"Some routers do not let a machine reach its own public address."
	}
	return f
}

// foreign explains an answer that is not ours. It quotes none of its body.
func foreign(base string, got response) *failure {
	f := &failure{detail: fmt.Sprintf("%s answers %d %s", base, got.StatusCode, http.StatusText(got.StatusCode))}
	switch location := got.Header.Get("Location"); {
	case got.StatusCode/100 == 3 && location != "":
		f.detail = base + " redirects to " + egress.Redact(strings.TrimSuffix(location, probe.Path))
		f.advice = "Senders do not follow, or lose the body. Set SWITCHBOARD_BASE_URL to the final URL, and keep any sign-in page away from /in/."
	case got.StatusCode == http.StatusNotFound && strings.Contains(got.body, `"code":"`+string(fault.NotFound)):
		f.detail = base + " leads to another Switchboard"
		f.advice = fmt.Sprintf("Point the name or the proxy at this one. If it is this one, the proxy drops the header %s, or two clocks are over %v apart.", probe.Header, probe.Life)
	case got.StatusCode == http.StatusUnauthorized, got.StatusCode == http.StatusForbidden:
		f.advice = "Something in front wants a sign-in, or blocks this machine. Let /in/ through: each webhook checks its own sender."
	case got.StatusCode == http.StatusRequestEntityTooLarge:
		f.advice = limitAdvice
	case got.StatusCode >= http.StatusInternalServerError:
		f.advice = "A proxy does not reach the server. Check that the server runs, and that the proxy or tunnel points at SWITCHBOARD_ADDR."
	default:
		f.detail += ", and not as this server would"
		f.advice = "Another program has that address. Check SWITCHBOARD_BASE_URL with its path, and where the proxy sends it."
	}
	return f
}
