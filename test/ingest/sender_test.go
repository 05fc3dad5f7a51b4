// Package ingest_test plays the senders: what they are answered, and what an
// agent and its owner find afterwards.
package ingest_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const (
	trusted = "maintainer"
	form    = "application/x-www-form-urlencoded"
)

// idHeaders has each source, with the header that carries its delivery id.
var idHeaders = map[string]string{"github": "X-GitHub-Delivery", "standard": "Webhook-Id", "generic": "Idempotency-Key"}

// site is a server with one endpoint, and that endpoint's agent.
type site struct {
	testbed.Endpoint
	t      *testing.T
	bed    *testbed.Bed
	server *testbed.Server
	agent  testbed.Agent
}

// eachSite runs test on each kind of database.
func eachSite(t *testing.T, test func(*testing.T, site), settings ...testbed.Settings) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server := bed.Start(settings...)
		e := server.Owner().Vend()
		test(t, site{e, t, bed, server, e.Connect()})
	})
}

// sibling is another endpoint of the same owner.
func (s site) sibling(fields ...J) site {
	s.Endpoint = s.Owner.Vend(fields...)
	s.agent = s.Connect()
	return s
}

// replica is a second server on PostgreSQL. A SQLite file has only the one.
func (s site) replica() *testbed.Server {
	if s.bed.At.URL == "" {
		return s.server
	}
	return s.bed.Start()
}

// stores checks how many events and todos the whole database holds.
func (s site) stores(events, todos int) {
	s.t.Helper()
	for table, want := range map[string]int{"events": events, "todos": todos} {
		if got := s.bed.Count(`SELECT COUNT(*) FROM ` + table); got != want {
			s.t.Errorf("%d %s are stored, want %d", got, table, want)
		}
	}
}

// todo returns the new todo in a receipt, as an agent gets it that takes the largest payloads.
func (s site) todo(receipt testbed.Answer) testbed.Answer {
	s.t.Helper()
	return s.agent.Call("get_todo", J{"id": created(s.t, receipt), "inline_bytes": inlineLimit}).OK()
}

// lastEvent returns the newest event that the agent can see, with its content.
func (s site) lastEvent() testbed.Answer {
	s.t.Helper()
	id := s.agent.Call("list_webhook_events", nil).OK().Str("events.0.id")
	return s.agent.Call("get_webhook_event", J{"id": id}).OK()
}

func (s site) finish(id string) {
	s.t.Helper()
	token := s.agent.Call("claim", J{"id": id}).OK().Str("lease_token")
	s.agent.Call("complete", J{"id": id, "lease_token": token}).Has(J{"state": "done"})
}

// pages reads a todo's whole payload through read_payload. A limit of 0 is the default.
func (s site) pages(id string, limit int) (whole []byte, allText bool) {
	s.t.Helper()
	args := J{"id": id}
	if limit > 0 {
		args["limit"] = limit
	}
	for allText = true; ; {
		part := s.agent.Call("read_payload", args).OK()
		binary, err := base64.StdEncoding.DecodeString(part.Str("data_base64"))
		if err != nil {
			s.t.Fatal(err)
		}
		before := len(whole)
		whole, allText = append(append(whole, part.Str("data")...), binary...), allText && len(binary) == 0
		next := part.Get("next_offset")
		if !next.Exists() {
			return whole, allText
		}
		if int(next.Int()) != len(whole) || len(whole) == before {
			s.t.Fatalf("the part from %d to %d has the next_offset %d", before, len(whole), next.Int())
		}
		args["offset"] = len(whole)
	}
}

// sender knows what was pasted into it.
type sender struct {
	t                       *testing.T
	bed                     *testbed.Bed
	source, id, url, secret string
}

// webhook creates one and returns its sender. Unless fields say otherwise, a
// github webhook trusts everyone.
func (s site) webhook(source string, fields ...J) sender {
	s.t.Helper()
	args := J{"source_type": source, "target_queue": "inbox"}
	if source == "github" {
		args["trusted_actors"] = J{"allow_all": true}
	}
	for _, more := range fields {
		maps.Copy(args, more)
	}
	return sender{t: s.t, bed: s.bed, source: source}.given(s.agent.Call("create_webhook", args))
}

func trusting(logins ...string) J { return J{"trusted_actors": J{"logins": logins}} }

// given is the sender once the result of a creation or a rotation is pasted in.
func (w sender) given(shown testbed.Answer) sender {
	w.t.Helper()
	shown.OK()
	w.id, w.url, w.secret = shown.Str("webhook_id"), shown.Str("ingest_url"), shown.Str("signing_secret")
	return w
}

// via is the sender when a load balancer picks that server.
func (w sender) via(server *testbed.Server) sender {
	w.url = server.LocalURL + w.parsedURL().Path
	return w
}

func (w sender) parsedURL() *url.URL {
	u, err := url.Parse(w.url)
	if err != nil {
		panic(err)
	}
	return u
}

// sign returns the headers that prove a body, with its delivery id.
func (w sender) sign(deliveryID string, body []byte) []string {
	headers := []string{idHeaders[w.source], deliveryID}
	switch w.source {
	case "github":
		return append(testbed.GitHub(w.secret, "pull_request", body), headers...)
	case "standard":
		signer, err := standardwebhooks.NewWebhook(w.secret)
		if err != nil {
			panic(err)
		}
		now := w.bed.Clock.Now()
		signature, err := signer.Sign(deliveryID, now, body)
		if err != nil {
			panic(err)
		}
		return append(headers, "Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10), "Webhook-Signature", signature)
	}
	return headers
}

// post sends exactly what it is given.
func (w sender) post(body any, headers ...string) testbed.Answer {
	return testbed.Send(w.t, http.MethodPost, w.url, body, headers...)
}

// sendAs signs and sends a delivery. The headers win over the usual ones.
func (w sender) sendAs(deliveryID string, body any, headers ...string) testbed.Answer {
	data := testbed.Bytes(body, false)
	return w.post(data, append(w.sign(deliveryID, data), headers...)...)
}

// send is sendAs with a fresh id.
func (w sender) send(body any, headers ...string) testbed.Answer {
	return w.sendAs(rand.Text(), body, headers...)
}

// pullRequest is one that author wrote and that actor has now touched.
func pullRequest(actor, author string) string {
	return fmt.Sprintf(`{"action":"opened","number":482,"repository":{"full_name":"acme/api"},"sender":{"login":%q},
		"pull_request":{"number":482,"title":"Fix the retry loop","body":"a+b = 100%% & more","user":{"login":%q}}}`, actor, author)
}

// answered checks the status, and for a refusal the problem's code.
func answered(t *testing.T, a testbed.Answer, status int, code string) testbed.Answer {
	t.Helper()
	if a.Status != status || a.Code != code {
		t.Fatalf("want %d %s, got %d %s: %s %.300s", status, code, a.Status, a.Code, a.Message, a.Raw)
	}
	return a
}

func accepted(t *testing.T, a testbed.Answer) testbed.Answer {
	t.Helper()
	return answered(t, a, http.StatusAccepted, "")
}

// created returns the id of the one new todo in a receipt.
func created(t *testing.T, receipt testbed.Answer) string {
	t.Helper()
	return accepted(t, receipt).Has(J{"todos.#": 1, "todos.0.created": true, "dropped": nil, "quarantined": nil}).Str("todos.0.id")
}

func repeats(t *testing.T, receipt testbed.Answer, todoID string) {
	t.Helper()
	accepted(t, receipt).Has(J{"todos": []J{{"id": todoID, "queue": "inbox", "created": false}}})
}

func quarantined(t *testing.T, receipt testbed.Answer) {
	t.Helper()
	accepted(t, receipt).Has(J{"todos": []J{}, "verified": true, "quarantined": true})
}

func unauthorized(t *testing.T, a testbed.Answer) {
	t.Helper()
	answered(t, a, http.StatusUnauthorized, "unauthorized")
}

func unknown(t *testing.T, a testbed.Answer) {
	t.Helper()
	answered(t, a, http.StatusNotFound, "not_found")
}

func tooLarge(t *testing.T, a testbed.Answer) {
	t.Helper()
	answered(t, a, http.StatusRequestEntityTooLarge, "too_large")
}

// shutOut checks that the sender's secret no longer counts, be it a key or its URL.
func (w sender) shutOut() {
	w.t.Helper()
	if w.source == "generic" {
		unknown(w.t, w.send("{}"))
	} else {
		unauthorized(w.t, w.send("{}"))
	}
}
