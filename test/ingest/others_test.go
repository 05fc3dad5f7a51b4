package ingest_test

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // as some senders do
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func (w sender) withQuery(query string) sender {
	w.url += "?" + query
	return w
}

func (w sender) mac(newHash func() hash.Hash, body string) []byte {
	mac := hmac.New(newHash, []byte(w.secret))
	mac.Write([]byte(body))
	return mac.Sum(nil)
}

func TestAnHMACWebhookTakesAnySenderThatSignsItsBody(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		const body = "{\"title\":\"caf\xe9\"}"
		w := s.webhook("hmac", J{"signature": J{"header": "x-proof"}})
		send := func(proof string) testbed.Answer {
			return w.withQuery("a=1").post(body, "X-Proof", proof, "Content-Type", "application/json; charset=ISO-8859-1")
		}
		change := func(signature J) { s.Owner.Do("PATCH /webhooks/"+w.id, J{"signature": signature}).OK() }
		plain := hex.EncodeToString(w.mac(sha256.New, body))
		s.todo(send(plain).Has(J{"verified": true})).Has(J{"title": "café", "payload": J{"title": "café"}, "query": nil})
		s.lastEvent().Has(J{"trust_mode": "signed", "headers.x-proof": nil})
		unauthorized(t, send(""))
		unauthorized(t, send(hex.EncodeToString(w.mac(sha256.New, `{"title":"café"}`))))

		change(J{"header": "X-Proof", "algorithm": "sha1", "prefix": "v1="})
		send(plain).Refused("unauthorized", "v1= followed by 40 hex digits")
		created(t, send("v1="+strings.Repeat("0", 40)+", v1="+hex.EncodeToString(w.mac(sha1.New, body))))
		change(J{"header": "X-Proof", "algorithm": "sha512", "encoding": "base64", "prefix": "HMAC "})
		created(t, send("HMAC "+base64.StdEncoding.EncodeToString(w.mac(sha512.New, body))))
		s.stores(3, 3)

		for expr, words := range map[string]string{
			`.headers["x-proof"] == "a"`: "not kept", `.headers | has("authorization")`: "not kept", `.query.a == "1"`: "no query",
		} {
			s.Owner.Do("PUT /webhooks/"+w.id+"/rules", J{"rules": []J{{"expr": expr, "action": J{"drop": true}}}}).Refused("invalid_argument", words)
		}
	})
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	eachSite(t, func(_ *testing.T, s site) {
		w := s.webhook("generic")
		for _, c := range []struct {
			source, words string
			fields        J
		}{
			{"hmac", "signature.header", nil},
			{"hmac", "signature.header", J{"signature": J{"header": "X-Sig: sha256="}}},
			{"generic", "only with the source hmac", J{"signature": J{"header": "X-Sig"}}},
			{"stripe", "extract", J{"extract": J{"id": ".payload.id"}}},
			{"stripe", "reply_status", J{"reply_status": 200}},
			{"generic", "reply_status", J{"reply_status": 204}},
			{"generic", ".payload.issue", J{"extract": J{"subject": ".issue.key"}}},
			{"generic", "the same for every delivery", J{"extract": J{"id": `"id"`}}},
			{"generic", "extract.title", J{"extract": J{"title": ".query.token"}}},
		} {
			s.agent.Call("create_webhook", testbed.With(J{"source_type": c.source}, c.fields)).Refused("invalid_argument", c.words)
			if c.source == "generic" {
				s.Owner.Do("PATCH /webhooks/"+w.id, c.fields).Refused("invalid_argument", c.words)
			}
		}
	})
}

func TestExtractFindsTheIDTheSubjectAndTheTitle(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		extract := J{"id": `"e\(.payload.n)"`, "subject": ".payload.key", "title": ".payload.about.name"}
		w := s.webhook("generic", J{"extract": extract})
		const body = `{"n":1,"key":"A-1","about":{"name":"Fix it"},"title":"usual"}`
		first := s.todo(w.send(body)).Has(J{"subject": "A-1", "title": "Fix it"})
		repeats(t, w.send(body), first.Str("id"))
		s.todo(w.send(`{"n":2,"key":"A-1"}`)).Has(J{"state": "waiting", "cause": "subject"})
		s.todo(s.webhook("generic", J{"extract": extract}).send(body)).Has(J{"state": "pending"})

		// What faults or finds nothing is not lost, nor merged with its like.
		const odd = `{"about":"text","title":"usual"}`
		for range 2 {
			s.todo(w.post(odd)).Has(J{"title": "usual", "subject": nil})
		}
		if note := s.lastEvent().Has(J{"trace.0.stage": "extract"}).Str("trace.0.note"); !strings.Contains(note, "extract.id found nothing") || !strings.Contains(note, "extract.title faulted") {
			t.Errorf("the trace says %q", note)
		}
		if got := s.server.Metric(`switchboard_routing_decisions_total{stage="extract"}`); got != 3 {
			t.Errorf("counted %v", got)
		}

		try := func(args J) testbed.Answer { return s.Owner.Do("POST /webhooks/"+w.id+"/rules/test", args).OK() }
		try(J{"payload": body}).Has(J{"results.0.delivery_id": "e1", "results.0.subject": "A-1", "results.0.title": "Fix it"})
		try(J{"payload": odd}).Has(J{"results.0.warnings.#": 3})
		mended := J{"subject": ".payload.about"}
		try(J{"limit": 1, "extract": mended}).Has(J{"results.0.subject": "text", "results.0.warnings": nil})
		s.Owner.Do("PATCH /webhooks/"+w.id, J{"extract": mended}).Has(J{"extract": mended})
		s.Owner.Do("POST /events/"+s.lastEvent().Str("id")+"/replay", nil).Has(J{"todos.0.subject": "text"})
		s.lastEvent().Has(J{"subject": "text"})
		s.Owner.Do("PATCH /webhooks/"+w.id, J{"reply_status": 200}).Has(J{"extract": mended})
		s.Owner.Do("PATCH /webhooks/"+w.id, J{"extract": J{}}).Has(J{"extract": nil, "reply_status": 200})
	})
}

func TestAnIDThatHoldsNothingOfItsDeliveryMarksNoRepeat(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		for _, expr := range []string{`"e-" + .payload.n`, `"e-" + (.payload.n | tostring)`, `[.payload.n, .query.m] | join("-")`, `.payload.n // "none"`} {
			w := s.webhook("generic", J{"extract": J{"id": expr}})
			created(t, w.post(`{"title":"one"}`))
			created(t, w.post(`{"title":"two"}`))
			first := created(t, w.post(`{"n":"1"}`))
			repeats(t, w.post(`{"n":"1"}`), first)
		}
	})
}

func TestRulesAndAgentsReadTheQueryTheHeadersAndAMultipartForm(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		s.Owner.Do("PUT /webhooks/"+w.id+"/rules", J{"default_action": J{"drop": true}, "rules": []J{{
			"expr": `.query.state == "down" or .headers["x-event-key"] == "repo:push" or .payload.title == "Hello"`, "action": J{"queue": "inbox"},
		}}}).OK()
		accepted(t, w.withQuery("state=up").post("")).Has(J{"dropped": true})
		created(t, w.post("{}", "X-Event-Key", "repo:push"))

		query := J{"host": "db41", "state": "down"}
		receipt := w.withQuery("host=db41&state=down&token=hidden").post("").Has(J{"warnings": []string{"left out of the query as credentials: token"}})
		todo := s.todo(receipt).Has(J{"query": query, "title": "host=db41 state=down"})
		stored := s.lastEvent().Has(J{"query": query, "trace.0.stage": "reading"})
		s.Owner.Do("POST /events/"+stored.Str("id")+"/replay", nil).Has(J{"todos.0.query": query, "todos.0.title": "host=db41 state=down"})
		s.Owner.Do("POST /webhooks/"+w.id+"/rules/test", J{"query": "state=down"}).Has(J{"results.0.queue": "inbox"})
		guest := s.Owner.AsGuest()
		guest.Get("/todos/"+todo.Str("id")).Displays(http.StatusOK, "Query", "db41")
		guest.Get("/events/"+stored.Str("id")).Displays(http.StatusOK, "Query", "Warning: left out")

		id := created(t, w.post("--x\r\nContent-Disposition: form-data; name=\"title\"\r\n\r\nHello\r\n--x--\r\n", "Content-Type", "multipart/form-data; boundary=x"))
		fields := J{"title": "Hello"}
		s.Owner.Do("GET /todos/"+id, nil).Has(J{"title": "Hello", "payload": fields, "brief": fields})
		s.agent.Call("read_payload", J{"id": id, "path": "title"}).Has(J{"data": `"Hello"`})
	})
}

func TestAGenericURLAnswersHandshakes(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		const eventGrid = `{"eventType":"Microsoft.EventGrid.SubscriptionValidationEvent","data":{"validationCode":"c"}}`
		w := s.webhook("generic")
		cases := []struct {
			method, query, body string
			header              []string
			echo, echoHeader    string
		}{
			{method: "HEAD"},
			{method: "POST", query: "validationToken=%3Cb%3E+c", echo: "<b> c"},
			{method: "POST", body: "[" + eventGrid + "]", echo: `{"validationResponse":"c"}`},
			{method: "GET", query: "hub.mode=subscribe&hub.challenge=c&hub.verify_token=t", echo: "c"},
			{method: "GET", query: "challenge=c", echo: "c"},
			{method: "POST", body: `{"challenge":"c"}`, echo: `{"challenge":"c"}`},
			{method: "POST", body: `{"type":"url_verification","token":"t","challenge":"c"}`, echo: "c"},
			{method: "POST", body: `{"challenge":"c","webhookId":1}`, header: []string{"Smartsheet-Hook-Challenge", "c"}, echo: `{"smartsheetHookResponse":"c"}`},
			{method: "POST", body: `{"challenge":"c","subscription":{}}`, header: []string{"Twitch-Eventsub-Message-Type", "webhook_callback_verification"}, echo: "c"},
			{method: "GET", header: []string{"X-Okta-Verification-Challenge", "c"}, echo: `{"verification":"c"}`},
			{method: "POST", header: []string{"X-Hook-Secret", "c"}, echoHeader: "X-Hook-Secret"},
			{method: "OPTIONS", header: []string{"WebHook-Request-Origin", "c"}, echoHeader: "WebHook-Allowed-Origin"},
		}
		for _, c := range cases {
			a := testbed.Send(t, c.method, w.withQuery(c.query).url, c.body, c.header...)
			if a.Status != http.StatusOK || a.Raw != c.echo || c.echoHeader != "" && a.Header.Get(c.echoHeader) != "c" ||
				a.Header.Get("Content-Type") != "text/plain; charset=utf-8" || a.Header.Get("X-Content-Type-Options") != "nosniff" {
				t.Errorf("%+v: got %d %s with %v", c, a.Status, a.Raw, a.Header)
			}
			s.Owner.Do("POST /events/"+s.lastEvent().Has(J{"trace.0.stage": "handshake"}).Str("id")+"/replay", nil).Has(J{"todos.#": 0})
			if a := testbed.Send(t, c.method, w.url+"x?"+c.query, c.body, c.header...); a.Status < http.StatusBadRequest {
				t.Errorf("%+v with a wrong token: got %d", c, a.Status)
			}
		}
		s.stores(len(cases), 0)

		for body, query := range map[string]string{
			`{"challenge":"c","title":"t"}`: "", `{"a":{"challenge":"c"}}`: "", "[" + eventGrid + ",{}]": "", "{}": "validationToken=c", "": "challenge=c",
		} {
			created(t, w.withQuery(query).post(body))
		}

		get := func(query string) int { return testbed.Send(t, http.MethodGet, w.withQuery(query).url, nil).Status }
		if plain, mixed := get(""), get("challenge=c&host=db1"); plain != http.StatusMethodNotAllowed || mixed != plain {
			t.Errorf("GETs got %d and %d", plain, mixed)
		}
		for status, toGet := range map[int]int{http.StatusOK: http.StatusOK, http.StatusAccepted: http.StatusMethodNotAllowed} {
			s.Owner.Do("PATCH /webhooks/"+w.id, J{"reply_status": status}).OK()
			if got := get(""); got != toGet {
				t.Errorf("with %d, a GET got %d", status, got)
			}
			if got := get("host=db41&state=down"); got != http.StatusMethodNotAllowed {
				t.Errorf("with %d, a GET with fields got %d", status, got)
			}
			answered(t, w.post("{}"), status, "").Has(J{"todos.0.created": true})
		}
	})
}

func TestTheBoardSetsUpASenderOfItsOwn(t *testing.T) {
	eachSite(t, func(_ *testing.T, s site) {
		guest := s.Owner.AsGuest()
		fields := url.Values{"signature.header": {"X-Proof"}, "signature.prefix": {""}, "extract.id": {""}, "extract.subject": {".payload.key"}, "reply_status": {"200"}}
		guest.Submit("/do/create_webhook", testbed.With(fields, url.Values{"endpoint": {s.Slug}, "source_type": {"hmac"}, "target_queue": {"inbox"}})).Displays(http.StatusOK)
		id := s.agent.Call("list_webhooks", nil).Has(J{"webhooks.0.extract": J{"subject": ".payload.key"}, "webhooks.0.reply_status": 200}).Str("webhooks.0.id")
		guest.Get("/webhooks/"+id).Displays(http.StatusOK, "X-Proof: ", "Subject from", ".payload.key")
		guest.Post("/do/change_webhook", "webhook_id", id, "extract.subject", "", "reply_status", "202")
		s.Owner.Do("GET /webhooks/"+id, nil).Has(J{"extract": nil, "reply_status": nil, "signature.header": "X-Proof"})
	})
}
