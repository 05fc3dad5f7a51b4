package todos_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// ends returns the names of an object's first and last members.
func ends(object testbed.Answer, path string) string {
	names := texts(object.OK().Get(path + "|@keys"))
	return names[0] + " " + names[len(names)-1]
}

func TestAClaimStartsWithItsTokenAndEndsWithThePayload(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		push := func(size int) string { return w.Push(J{"payload": strings.Repeat("x", size)}) }
		push(1)
		next := w.Call("claim_next", nil)
		for _, c := range []struct{ got, want string }{
			{ends(next, "@this"), "lease_token todo"}, {ends(next, "todo"), "id payload"},
			{ends(w.Call("claim", J{"id": push(1)}), "@this"), "lease_token payload"},
			{ends(w.Call("claim", J{"id": push(5000)}), "@this"), "lease_token brief"},
			{ends(s.owner.Do("POST /todos/"+push(5000)+"/claim", nil), "@this"), "lease_token payload"},
		} {
			if c.got != c.want {
				t.Errorf("it has %s at its ends, want %s", c.got, c.want)
			}
		}
	})
}

func TestWhoGetsThePayloadAndWhoTheBrief(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		hook := s.owner.Do("POST /endpoints/"+w.Slug+"/webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"allow_all": true}}).OK()
		send := func(size int, form bool) string {
			const start = `{"action":"opened","url":"`
			body, contentType := start+strings.Repeat("x", size-len(start)-2)+`"}`, "application/json"
			if form {
				body, contentType = "payload="+url.QueryEscape(body), "application/x-www-form-urlencoded"
			}
			headers := append(testbed.GitHub(hook.Str("signing_secret"), "issues", []byte(body)), "Content-Type", contentType)
			return testbed.Send(t, http.MethodPost, hook.Str("ingest_url"), body, headers...).OK().Str("todos.0.id")
		}
		brief := J{"action": "opened"}
		whole := J{"payload.action": "opened", "payload_truncated": nil, "brief": nil}
		briefed := J{"payload": nil, "payload_truncated": true, "brief": brief, "brief_cut": nil}
		both := J{"payload.action": "opened", "payload_truncated": nil, "brief": brief}
		for _, c := range []struct {
			size       int
			args, want J
		}{
			{4096, nil, whole}, {4097, nil, briefed}, {300_000, nil, briefed},
			{50, J{"inline_bytes": 0}, briefed}, {inlineLimit, J{"inline_bytes": inlineLimit}, whole}, {inlineLimit + 1, J{"inline_bytes": inlineLimit}, briefed},
		} {
			args := testbed.With(c.args, J{"id": send(c.size, c.size > 4096)})
			w.Call("get_todo", args).Has(c.want)
			w.Call("claim", args).Has(c.want)
			send(c.size, false)
			next := w.Call("claim_next", c.args).OK()
			next.Result = next.Get("todo")
			next.Has(c.want)
		}
		for size, want := range map[int]J{50: both, inlineLimit: both, inlineLimit + 1: briefed} {
			s.todo(send(size, false)).Has(want)
			s.owner.Do("POST /todos/"+send(size, false)+"/claim", nil).Has(want)
			w.Call("claim", J{"id": send(size, false), "relay": true}).Has(want)
		}
		s.owner.Do("GET /todos/"+send(50, false)+"?inline_bytes=10", nil).Has(briefed)
		for _, wrong := range []int{-1, inlineLimit + 1} {
			w.Call("claim_next", J{"inline_bytes": wrong}).Refused("invalid_argument", "inline_bytes")
		}
	})
}

func TestAnUnknownShapeGetsItsTopLevels(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		send, long := w.sender(), strings.Repeat("word ", 20_000)
		payload := J{"a_table": make([]int, 50_000), "job": J{"name": "backup"}}
		for _, id := range []string{w.Push(J{"payload": payload}), send(payload).OK().Str("todos.0.id")} {
			w.Call("claim", J{"id": id}).Has(J{"brief.job.name": "backup", "brief.a_table.0": 0, "brief_cut": true})
		}
		cut := long[:8<<10-len("…[cut]")] + "…[cut]"
		w.Call("claim", J{"id": send(long).OK().Str("todos.0.id")}).Has(J{"brief": cut})
		form := send("n=1&log="+url.QueryEscape(long), "Content-Type", "application/x-www-form-urlencoded")
		w.Call("claim", J{"id": form.OK().Str("todos.0.id")}).Has(J{"brief": J{"n": "1", "log": cut}})
		w.Call("claim", J{"id": send(make([]byte, 5000)).OK().Str("todos.0.id")}).Has(J{"brief": nil, "payload_truncated": true})
	})
}

func TestAPathPicksAPartOfThePayload(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		send := w.sender()
		id := send(`{"filler":"` + strings.Repeat("x", 300_000) + `","pull_request":{"labels":[{"id":12345678901234567890}]}}`).OK().Str("todos.0.id")
		labels := J{"data": `[{"id":12345678901234567890}]`, "payload_size": 29, "next_offset": nil}
		w.Call("read_payload", J{"id": id, "path": "pull_request.labels"}).Has(labels)
		s.owner.Do("GET /todos/"+id+"/payload?path=pull_request.labels", nil).Has(labels)
		w.Call("read_payload", J{"id": id, "path": "filler", "limit": 3}).Has(J{"data": `"xx`, "next_offset": 3})
		w.Call("read_payload", J{"id": id, "path": "filler", "offset": 300_000}).Has(J{"data": `x"`, "next_offset": nil})
		w.Call("read_payload", J{"id": id, "path": "pull_request.lables"}).Refused("invalid_argument", "path", "it has labels")
		w.Call("read_payload", J{"id": send("plain text").OK().Str("todos.0.id"), "path": "a"}).Refused("invalid_argument", "not JSON")
	})
}
