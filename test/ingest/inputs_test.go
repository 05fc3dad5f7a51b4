package ingest_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAnySignedBodyIsAcceptedAndKeptByteForByte(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		deep := strings.Repeat(`{"a":[`, 5000) + strings.Repeat("]}", 5000)
		deepActors := `{"sender":` + deep + `}`
		for source := range idHeaders {
			w := s.webhook(source)
			for _, c := range []struct {
				name, body string
				payload    any
				binary     bool
			}{
				{name: "empty"},
				{name: "plain text", body: "The disk is full\r\nsince <noon> & rising\n", payload: "The disk is full\r\nsince <noon> & rising\n"},
				{name: "broken JSON", body: `{"title":"cut sho`, payload: `{"title":"cut sho`},
				{name: "two documents", body: "{}\n{}\n", payload: "{}\n{}\n"},
				{name: "spaced JSON", body: " {\n\t\"b\" : 1 , \"a\":2}\r\n", payload: J{"a": 2, "b": 1}},
				{name: "a byte order mark", body: "\uFEFF{\"a\":1}", payload: J{"a": 1}},
				{name: "an array", body: `[1,"two"]`, payload: []any{1, "two"}},
				{name: "an escaped NUL", body: `{"title":"a\u0000b","type":"\u0000"}`, payload: J{"title": "a\x00b", "type": "\x00"}},
				{name: "a bare NUL", body: "before\x00after the NUL", payload: "before\x00after the NUL"},
				{name: "half a surrogate pair", body: `{"title":"\ud83d"}`, payload: J{"title": "\uFFFD"}},
				{name: "invalid UTF-8", body: "{\"title\":\"caf\xe9\",\"type\":\"\xff\",\"action\":\"\xc3\"}", binary: true},
				{name: "binary", body: "\x89PNG\r\n\x1a\n\x00\x00\x00\xff", binary: true},
				// As JSON these would be beyond what a client can parse.
				{name: "10,000 levels", body: deep, payload: deep},
				{name: "10,000 levels where an actor is read", body: deepActors, payload: deepActors},
			} {
				todo := s.todo(w.send(c.body))
				want := J{"payload": c.payload, "payload_base64": nil, "payload_size": len(c.body), "payload_truncated": nil}
				if c.binary {
					want["payload_base64"] = []byte(c.body)
				}
				todo.Has(want)
				if title := todo.Str("title"); title == "" || !isCleanLine(title+todo.Str("kind")) {
					t.Errorf("%s from %s: the title is %q and the kind %q", c.name, source, title, todo.Str("kind"))
				}
				if got, _ := s.pages(todo.Str("id"), 0); string(got) != c.body {
					t.Errorf("%s from %s came back as %.100q", c.name, source, got)
				}
			}
		}
	})
}

func isCleanLine(s string) bool { return utf8.ValidString(s) && !strings.ContainsAny(s, "\x00\r\n") }

func TestDerivedTextIsCleaned(t *testing.T) {
	eachSite(t, func(_ *testing.T, s site) {
		const dirty = `Fix\u0000 the caf` + "\xe9" + `\nloop`
		s.todo(s.webhook("generic").send(`{"title":"` + dirty + `"}`)).Has(J{"title": "Fix the caf\uFFFD loop"})
		s.todo(s.webhook("github").send(strings.Replace(pullRequest(trusted, trusted), "Fix the retry loop", dirty, 1))).
			Has(J{"title": "PR #482 opened in acme/api: Fix the caf\uFFFD loop"})
	})
}

func TestHeadersAreKeptCleanAndWithoutCredentials(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		const credential = "not-for-the-agent"
		w := s.webhook("github")
		s.todo(w.sendAs("id\xff", "{}",
			"X-Note", "caf\xe9 \"quoted\" \\u0000", "X-GitHub-Event", "push\xff",
			"Authorization", "Basic "+credential, "Proxy-Authorization", credential, "Cookie", "session="+credential,
			"X-Api-Key", credential, "X-Gitlab-Token", credential,
		)).Has(J{"kind": "push\uFFFD"})
		event := s.lastEvent().Has(J{
			"headers.x-note": "caf\uFFFD \"quoted\" \\u0000", "headers.content-type": "application/json", "headers.x-hub-signature-256": nil,
		})
		if strings.Contains(event.Raw, credential) {
			t.Errorf("a credential was kept: %s", event.Get("headers").Raw)
		}
	})
}

// HTTP forbids a bare NUL in a header, and Go's server refuses the request
// before any handler sees it. What matters is that the sender is told.
func TestABareNULInAHeaderIsNeverHalfTaken(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		if status := s.webhook("generic").raw("X-Note: a\x00b\r\nContent-Length: 2\r\n\r\n{}"); status != http.StatusBadRequest {
			t.Errorf("status %d", status)
		}
		s.stores(0, 0)
	})
}

func TestAForgeInFormModeMakesTheSameTodo(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		inForm := func(payload string) string { return url.Values{"payload": {payload}}.Encode() }
		github := s.webhook("github", trusting(trusted))
		body := pullRequest(trusted, trusted)
		for _, w := range []sender{github, s.webhook("generic")} {
			want := J{}
			asJSON := s.todo(w.send(body, "X-GitHub-Event", "pull_request"))
			for _, field := range []string{"source", "kind", "title", "payload", "payload_size"} {
				want[field] = json.RawMessage(asJSON.Get(field).Raw)
			}
			for _, contentType := range []string{form, form + "; charset=UTF-8"} {
				todo := s.todo(w.send(inForm(body), "X-GitHub-Event", "pull_request", "Content-Type", contentType)).Has(want)
				if got, _ := s.pages(todo.Str("id"), 0); string(got) != body {
					t.Errorf("%s: read_payload gives %q", w.source, got)
				}
			}
		}
		quarantined(t, github.send(inForm(pullRequest(trusted, "stranger")), "Content-Type", form))
		// GitHub signs the form, not the JSON in it.
		unauthorized(t, github.post(inForm(body), append(github.sign("d1", []byte(body)), "Content-Type", form)...))
	})
}

func TestAFormIsAnObjectUnlessItOnlyClaimsToBeAForm(t *testing.T) {
	eachSite(t, func(_ *testing.T, s site) {
		w := s.webhook("generic")
		s.todo(w.send("title=Disk+full&tag=a&tag=b%26c&nul=%00", "Content-Type", form)).
			Has(J{"title": "Disk full", "payload": J{"title": "Disk full", "tag": []string{"a", "b&c"}, "nul": "\x00"}})
		// curl -d labels anything as a form.
		s.todo(w.send(`{"title":"a=b&c+d"}`, "Content-Type", form)).Has(J{"title": "a=b&c+d", "payload.title": "a=b&c+d"})
		s.todo(w.send("The disk is 100% full", "Content-Type", form)).Has(J{"payload": "The disk is 100% full"})
	})
}

func TestEveryDigitSurvives(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("standard")
		for _, number := range []string{"1234567890123456789", "-123456789012345678901234567890", "0.10000000000000000000010", "1E+2"} {
			id := created(t, w.send(`{"type":"order","data":{"id":`+number+`}}`))
			for verb, answer := range map[string]testbed.Answer{
				"the API":           s.Owner.Do("GET /todos/"+id, nil),
				"get_webhook_event": s.lastEvent(),
				"claim":             s.agent.Call("claim", J{"id": id}),
			} {
				if got := answer.Has(J{"title": "order: " + number}).Get("payload.data.id").Raw; got != number {
					t.Errorf("%s gives %s for %s", verb, got, number)
				}
			}
		}
	})
}

func TestALongTitleIsCutAtACharacter(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		receiver := testbed.NewReceiver(t)
		s.agent.Call("create_notify_hook", J{"url": receiver.URL}).OK()
		calls := 0
		for _, character := range []string{"🎉", "漢"} {
			long := strings.Repeat(character, 3000)
			for source, body := range map[string]string{
				"generic":  long,
				"standard": `{"title":"` + long + `"}`,
				"github":   strings.Replace(pullRequest(trusted, trusted), "Fix the retry loop", long, 1),
			} {
				todo := s.todo(s.webhook(source).send(body))
				calls++
				for _, line := range []string{todo.Str("title"), receiver.Nth(calls).Str("summary")} {
					if utf8.RuneCountInString(line) > 200 || strings.Count(line, character) < 100 || strings.ContainsRune(line, utf8.RuneError) {
						t.Errorf("%s: %q", source, line)
					}
				}
				if !strings.Contains(todo.Str("payload"), long) {
					t.Errorf("%s: the payload was cut too", source)
				}
				s.Owner.Do("POST /todos/"+todo.Str("id")+"/cancel", nil).OK() // or the next on its subject would wait
			}
		}
	})
}

// A todo that the client cannot decode would be leased to nobody until it dies.
func TestANumberBeyondAFloatCanBeClaimed(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		for _, number := range []string{"1e999", strings.Repeat("9", 400)} {
			created(t, w.send(`{"n":`+number+`}`))
			if claimed := s.agent.Call("claim_next", nil).OK(); !strings.Contains(claimed.Get("todo.payload").Raw, number) {
				t.Errorf("%s became %s", number, claimed.Get("todo.payload").Raw)
			}
		}
	})
}

func TestAnIDIsFoundInAnyLetterCase(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		todo, event := created(t, w.post("{}")), s.lastEvent().Str("id")
		for path, id := range map[string]string{"/todos/": todo, "/events/": event, "/webhooks/": w.id} {
			s.Owner.Do("GET "+path+"%20"+strings.ToUpper(id)+"%20", nil).Has(J{"id": id})
		}
		s.Owner.Do("GET /events?webhook_id="+strings.ToUpper(w.id), nil).Has(J{"events.0.id": event})
		typed := strings.ToUpper(todo)
		s.agent.Call("claim", J{"id": typed + "\n"}).Has(J{"id": todo})
		s.agent.Call("complete", J{"id": typed, "summary": typed}).OK()
		s.Owner.Do("GET /todos/"+todo, nil).Has(J{"state": "done", "attempts.0.summary": typed})
	})
}
