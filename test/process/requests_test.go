//go:build unix

package process_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// webhook is a signed one, so that using it needs the encryption key.
type webhook struct{ path, secret string }

func newWebhook(e testbed.Endpoint) webhook {
	e.Owner.T.Helper()
	made := e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", J{
		"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"allow_all": true},
	}).OK()
	return webhook{program.Must(url.Parse(made.Str("ingest_url"))).Path, made.Str("signing_secret")}
}

// delivery returns the body and the headers of a signed delivery. The body holds its id.
func (w webhook) delivery(id string) ([]byte, []string) {
	body := testbed.Bytes(J{"delivery": id, "text": strings.Repeat(id+" ", 500)}, true)
	return body, append(testbed.GitHub(w.secret, "push", body), "X-GitHub-Delivery", id)
}

func (p *process) deliver(w webhook, id string) testbed.Answer {
	body, headers := w.delivery(id)
	return testbed.Send(p.T, http.MethodPost, p.url+w.path, body, headers...)
}

// begin returns once a handler has begun to read the request, which it shows
// by asking for the body. The body goes out when proceed is closed.
func (p *process) begin(path string, body []byte, headers []string, proceed <-chan struct{}) <-chan gjson.Result {
	p.T.Helper()
	asked, answer := make(chan struct{}), make(chan gjson.Result, 1)
	ctx, cancel := context.WithTimeout(p.T.Context(), testbed.Patience)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got100Continue: func() {
		close(asked)
		select {
		case <-proceed:
		case <-ctx.Done():
		}
	}})
	request := program.Must(http.NewRequestWithContext(ctx, http.MethodPost, p.url+path, bytes.NewReader(body)))
	request.Header.Set("Expect", "100-continue")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	go func() {
		defer cancel()
		var text bytes.Buffer
		transport := &http.Transport{ExpectContinueTimeout: testbed.Patience, DisableKeepAlives: true}
		if response, err := transport.RoundTrip(request); err == nil {
			_, _ = text.ReadFrom(response.Body) // a broken answer fails the caller's check
			_ = response.Body.Close()
		}
		answer <- gjson.Parse(text.String())
	}()
	select {
	case <-asked:
	case early := <-answer:
		p.T.Fatalf("%s was answered before its body: %s", path, early.Raw)
	}
	return answer
}

// waitingClaim returns once the server has taken up a claim that will wait.
func (p *process) waitingClaim(e testbed.Endpoint, queue string) <-chan gjson.Result {
	p.T.Helper()
	now := make(chan struct{})
	close(now)
	body := testbed.Bytes(J{"queue": queue, "wait_seconds": 55}, true)
	return p.begin("/api/v1/endpoints/"+e.Slug+"/claim", body, []string{"Authorization", "Bearer " + e.Owner.Key}, now)
}
